// A view's state: strings by name, mirrored in the address so that it can be shared.
// It lives after the #, which browsers send to no server and no log.

const ADDRESS_DELAY = 150; // ms. Safari allows only some hundred changes a minute.

export function readAddress() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, values: Object.fromEntries(new URLSearchParams(query)) };
}

export function addressOf(view, values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, v]) => v !== undefined));
  return `#/${view}${query.size ? "?" : ""}${query}`;
}

export class State {
  #view;
  #space;
  #defaults;
  #watchers = [];
  #timer;
  #closed = false;

  constructor(view, space, defaults, given) {
    this.#view = view;
    this.#space = space;
    this.#defaults = defaults;
    this.values = Object.fromEntries(
      Object.entries(defaults).map(([name, value]) => [name, given[name] ?? value]),
    );
  }

  /** Run `react` now, and whenever one of the named values changes. */
  watch(names, react) {
    this.#watchers.push({ names, react });
    react(this.values);
  }

  set(changes) {
    const changed = Object.keys(changes).filter((name) => changes[name] !== this.values[name]);
    this.values = { ...this.values, ...changes };
    for (const { names, react } of this.#watchers) {
      if (names.some((name) => changed.includes(name))) react(this.values);
    }
    clearTimeout(this.#timer);
    if (this.#closed) return;
    this.#timer = setTimeout(() => history.replaceState(null, "", this.address), ADDRESS_DELAY);
  }

  get address() {
    const own = Object.entries(this.values).filter(([key, value]) => value !== this.#defaults[key]);
    return addressOf(this.#view, { space: this.#space, ...Object.fromEntries(own) });
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }
}
