// Users' text reaches the page only through `make` and `replaceChildren`, and so only as text.

const byId = (id) => document.getElementById(id);
const number = (value) => (value == null ? "–" : value.toLocaleString("en-US"));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const withModifier = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

/** As in the tables, rounding never turns a few into none, or most into all. */
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share >= 0.9995 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** An element, from "tag.class.class", its properties and its children. */
function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

const closeButton = (onclick) => make("button.close", { onclick, ariaLabel: "Close" }, "×");

/** The properties of a link that calls `follow`, unless it is opened in another tab or window. */
function linkTo(href, follow) {
  const onclick = (event) => {
    event.stopPropagation();
    if (withModifier(event)) return;
    event.preventDefault();
    follow();
  };
  return { href, onclick };
}

/**
 * "11–20 of 300", with buttons that call `go` with another page's number, counted from 0.
 * The buttons are never replaced or disabled, because either would drop the keyboard's focus.
 */
class Pager {
  constructor(root, size, go) {
    Object.assign(this, { size, go, label: make("span") });
    this.buttons = [
      make("button", { onclick: () => this.turn(-1) }, "Previous"),
      make("button", { onclick: () => this.turn(1) }, "Next"),
    ];
    root.append(this.label, ...this.buttons);
  }

  has(page) {
    return page >= 0 && page * this.size < this.total;
  }

  turn(step) {
    if (this.has(this.page + step)) this.go(this.page + step);
  }

  show(page, total, noun, remark = "") {
    Object.assign(this, { page, total });
    const [first, last] = [page * this.size + 1, Math.min(total, (page + 1) * this.size)];
    const range = total > this.size ? `${number(first)}–${number(last)} of ` : "";
    this.label.textContent = range + counted(total, noun) + remark;
    this.buttons.forEach((button, k) => {
      button.hidden = !range;
      button.ariaDisabled = String(!this.has(k ? page + 1 : page - 1));
    });
  }
}

/** `text` with each of some [start, end] ranges marked. The ranges rise and do not overlap. */
function withMarks(text, ranges) {
  const parts = ranges.flatMap(([start, end], k) => [
    text.slice(k ? ranges[k - 1][1] : 0, start),
    make("mark", {}, text.slice(start, end)),
  ]);
  return [...parts, text.slice(ranges.at(-1)?.[1] ?? 0)];
}

/** The part of `text` around the first of some ranges, with all the ranges in it marked. */
function excerpt(text, ranges, before, after = before) {
  const [start, end] = ranges[0] ?? [0, 0];
  let [from, to] = [Math.max(0, start - before), end + after];
  if (from > 0) from += text.slice(from - 1, start).search(/\s|^(?=\S*$)/); // at a word's start
  // An emoji takes two units, and half of one is no character.
  [from, to] = [from, to].map((edge) => (text.codePointAt(edge - 1) > 0xffff ? edge + 1 : edge));
  const inside = ranges.filter(([low]) => low < to).map(([low, high]) => [low - from, high - from]);
  return [
    from > 0 ? "…" : "",
    ...withMarks(text.slice(from, to), inside),
    to < text.length ? "…" : "",
  ];
}
