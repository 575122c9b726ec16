/**
 * All that a reader has chosen is in the address, after the "#". A control changes the address and
 * the page then shows what it says, so links, reloading and Back need no code of their own.
 */
const address = {
  state: {},

  /** Call `show(state)` now, and whenever the address changes. */
  watch(show) {
    this.show = show;
    const read = () => {
      this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
      this.lastCause = null;
      return show(this.state);
    };
    addEventListener("popstate", read);
    return read();
  },

  /** An address, by default this one, with some keys changed. An empty value removes its key. */
  link(changes, state = this.state) {
    const entries = Object.entries({ ...state, section: null, ...changes });
    return `#${new URLSearchParams(entries.filter(([, value]) => value != null && value !== ""))}`;
  },

  /** A step that `continues` the last one, such as a word's next letter, adds none to the history. */
  go(changes, { cause = null, continues = false } = {}) {
    const link = this.link(changes);
    const replaces = link === (location.hash || "#") || (continues && cause === this.lastCause);
    this.state = Object.fromEntries(new URLSearchParams(link.slice(1)));
    this.lastCause = cause;
    try {
      history[replaces ? "replaceState" : "pushState"](null, "", link);
    } catch {
      // A sandboxed frame, such as a notebook's, has no history. The page works without.
    }
    return this.show(this.state);
  },
};

/** A page's number in an address counts from 1. This is the same from 0, within `pages`. */
const pageIn = (value, pages) => Math.max(0, Math.min(pages, parseInt(value) || 1) - 1);
