// A view's state: strings by name, mirrored in the address so that it can be shared.
// It lives after the #, which browsers send to no server and no log.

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
  #fixed;
  #defaults;
  #watchers = [];
  onChange = () => {};

  /** The `fixed` values are in every address: what they default to depends on what is served. */
  constructor(view, fixed, defaults, given) {
    this.#view = view;
    this.#fixed = fixed;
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

  /** Run `react` when one of them changes by a click, and not by typing. */
  onStep(names, react) {
    this.#watchers.push({ names, react: (_, isStep) => isStep && react() });
  }

  /** A change that the user typed or slid. */
  set(changes) {
    this.#change(changes, false);
  }

  /** A change that may replace what the user typed, so Back undoes it. */
  go(changes) {
    this.#change(changes, true);
  }

  #change(changes, isStep) {
    const changed = Object.keys(changes).filter((name) => changes[name] !== this.values[name]);
    this.values = { ...this.values, ...changes };
    this.onChange(isStep);
    for (const { names, react } of this.#watchers) {
      if (names.some((name) => changed.includes(name))) react(this.values, isStep);
    }
  }

  get address() {
    const own = Object.entries(this.values).filter(([key, value]) => value !== this.#defaults[key]);
    return addressOf(this.#view, { ...this.#fixed, ...Object.fromEntries(own) });
  }
}
