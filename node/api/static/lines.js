// A note's text, with the lines marked that another version lacks.

import { redraw } from "./actions.js";
import { h } from "./dom.js";
import { plural } from "./words.js";

const CONTEXT = 3;
const SHORT = 40;
const DRAWN_AT_FIRST = 400;
const unfolded = new Set();

const split = (text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);

/** The indexes of the lines of `text` that `other` lacks. A repeated line counts each time. */
export function lacking(text, other) {
  const spare = new Map();
  for (const line of split(other)) spare.set(line, (spare.get(line) ?? 0) + 1);
  return split(text).flatMap((line, index) => {
    const count = spare.get(line) ?? 0;
    spare.set(line, count - 1);
    return count > 0 ? [] : [index];
  });
}

/** A version replaces the whole note, with whatever was merged or written since. */
export function effect({ text, deleted }, current) {
  if (deleted) return "Deletes the note";
  if (current.missing) return "Brings the note back";
  if (typeof text !== "string" || current.text === undefined) return "Replaces the whole file";
  if (text === current.text) return "Changes nothing";
  return `Adds ${plural(lacking(text, current.text).length, "line")}, removes ${lacking(current.text, text).length}`;
}

export const absent = (reason) => h("p.absent", reason);

/** In a long note, the stretches far from any mark are folded. */
export function lines(key, text, marks = []) {
  const all = split(text);
  if (!all.length) return absent("The file is empty.");
  const marked = new Set(marks);
  const near = new Set();
  for (const mark of marks) for (let d = -CONTEXT; d <= CONTEXT; d++) near.add(mark + d);
  function onclick() {
    unfolded.add(key);
    redraw();
  }
  const rows = [];
  let folded = 0;
  function endFold() {
    if (folded) rows.push(h("button.fold", { onclick }, `Show ${plural(folded, "more line")}`));
    folded = 0;
  }
  all.forEach((line, index) => {
    const matters = all.length <= SHORT || !marks.length || near.has(index);
    if (!unfolded.has(key) && !(matters && rows.length < DRAWN_AT_FIRST)) return void folded++;
    endFold();
    const content = h(marked.has(index) ? "mark" : "span", line);
    rows.push(h("div.line", { "data-number": index + 1 }, content));
  });
  endFold();
  return h("div.lines", { tabindex: 0, role: "group", "aria-label": "Text" }, rows);
}
