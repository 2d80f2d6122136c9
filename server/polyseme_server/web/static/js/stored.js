// What the page remembers across reloads, in the browser's own storage.

/** A Map that outlasts the page. Its keys and values are anything that JSON can hold. */
export class StoredMap {
  /** Beyond `most` items, the oldest is forgotten. */
  constructor(storage, name, most = 1000) {
    this.storage = storage;
    this.name = `polyseme-${name}`;
    this.most = most;
  }

  get(key) {
    return this.#read().get(JSON.stringify(key));
  }

  entries() {
    return [...this.#read()].map(([key, value]) => [JSON.parse(key), value]);
  }

  set(key, value) {
    this.#write([...this.#without(key), [JSON.stringify(key), value]].slice(-this.most));
  }

  delete(key) {
    this.#write(this.#without(key));
  }

  #without(key) {
    return [...this.#read()].filter(([other]) => other !== JSON.stringify(key));
  }

  #read() {
    return new Map(JSON.parse(this.storage.getItem(this.name)));
  }

  #write(items) {
    this.storage.setItem(this.name, JSON.stringify(items));
  }
}

/** By place, the name of each thing that this tab has shown. If it is gone, it was deleted. */
export const shown = new StoredMap(sessionStorage, "shown", 500);
