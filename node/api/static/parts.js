// The pieces that several views are made of.

import { action, redraw } from "./actions.js";
import { h } from "./dom.js";
import { ago, moment, number } from "./words.js";

const PAGE = 50;
const ICONS = {
  mesh: "M12 3a2.5 2.5 0 1 0 .01 0M5 16a2.5 2.5 0 1 0 .01 0M19 16a2.5 2.5 0 1 0 .01 0M10.7 7.8 6.3 16.2M13.3 7.8l4.4 8.4M7.5 18.5h9",
  findings: "M3 12h4l2.5-7 5 14 2.5-7h4",
  conflicts: "M12 21v-7L5 5m7 9 7-9M5 10V5h5m9 5V5h-5",
  held: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  history: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2",
  activity: "M13 3 5 13.5h6L10.5 21 19 10.5h-6z",
  invite: "M12 5v14M5 12h14",
  good: "m5 12.5 4.5 4.5L19 7.5",
  warn: "M12 4 2.5 20h19zM12 10v4.5m0 2.7v.1",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  note: "M4 5h16v11h-9l-4 4v-4H4z",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

export function address(view, parameters = {}) {
  const query = String(new URLSearchParams(parameters));
  return `#/${view}${query && "?"}${query}`;
}

export const pill = (text, tone = "quiet") => h(`span.pill.${tone}`, text);
export const when = (time) => h("time", { title: moment(time) }, ago(time));
export const noteLink = (path) =>
  h("a.path", { href: address("history", { path }) }, h("bdi", path));

export const heading = (title, lead, ...buttons) =>
  h("div.heading", h("div", h("h1", title), h("p", lead)), h("div.buttons", buttons));

export const empty = (symbol, title, text, ...more) =>
  h("section.card.empty", h("div.badge", icon(symbol)), h("h2", title), h("p", text), more);

export function command(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => "Copied.");
  const words = text.split(" ").map((word, index) => [index > 0 && " ", h("span", word)]);
  return h("div.command", h("code", words), action("Copy", text, copy));
}

/** Sets as code each command that follows a colon in one of the node's own sentences. */
export const prose = (text) =>
  text
    .split(/(?<=: )((?:loremesh|chmod|bin\/).*?)(?=[.,]? \(|[.,] |\.?$)/)
    .map((part, index) => (index % 2 ? h("code", part) : part));

const shown = new Map();
export const shownOf = (name, first = PAGE) => shown.get(name) ?? first;

/** A long list is drawn a page at a time. `total` is Infinity if it is not known. */
export function more(name, total, first) {
  const count = shownOf(name, first);
  function onclick() {
    shown.set(name, count + Math.max(count, PAGE));
    redraw();
  }
  const label = total === Infinity ? "Show more" : `Show more (${number(total - count)} left)`;
  return total > count && h("button.more", { onclick }, label);
}

export const paged = (name, items, row, first) => [
  h("ul.rows", items.slice(0, shownOf(name, first)).map(row)),
  more(name, items.length, first),
];
