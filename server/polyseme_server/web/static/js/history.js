// The browser's history. An entry holds a view's address and how far it was scrolled.

const DELAY = 150; // ms. Safari allows only some hundred changes a minute.

let current; // the address of the view on show; none while the next one loads
let timer;

/** Write the entry now, as before leaving it. */
export function flush() {
  clearTimeout(timer);
  if (current)
    history.replaceState({ top: scrollY, height: document.body.offsetHeight }, "", current);
}

/** Let the entry follow a small change, such as a keystroke. */
export function amend(address = current) {
  current = address;
  clearTimeout(timer);
  timer = setTimeout(flush, DELAY);
}

/** Start a new entry, so that Back undoes the change. */
export function advance(address) {
  flush();
  if (address !== current) history.pushState(history.state, "", address);
  current = address;
}

/** Go to an address, as a link does. */
export function follow(address) {
  flush();
  location.hash = address;
}

export function release() {
  current = undefined;
}

/** Return to where the entry was left. The page keeps its height until its panels are `filled`. */
export async function restoreScroll(filled) {
  const { top = 0, height = 0 } = history.state ?? {};
  document.body.style.minHeight = `${height}px`;
  scrollTo(0, top);
  await filled;
  document.body.style.minHeight = "";
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => amend());
addEventListener("click", ({ target }) => target.closest?.("a") && flush(), { capture: true });
addEventListener("beforeunload", flush);
