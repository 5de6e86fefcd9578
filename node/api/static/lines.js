// Draws a note's lines and what changed in them, or a picture, or a size.

import { redraw } from "./actions.js";
import { readBytes } from "./api.js";
import { h } from "./dom.js";
import { number, plural } from "./words.js";

const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i;
const LARGEST_PICTURE = 20 * 2 ** 20;
const PICTURE_KEPT_MS = 10_000;
const PICTURE_PIXELS = 900;
const TAGS = { "+": "ins", "-": "del" };
const contexts = new Map();
const pictures = new Map();

/** How many unchanged lines to ask for around each change. It grows as folds are opened. */
export const contextOf = (key) => contexts.get(key) ?? 3;

export const absent = (reason) => h("p.absent", reason);

/** Each row is [sign, number, parts], and every second part is marked. */
export function lines(key, rows, label = "Text") {
  function onclick() {
    contexts.set(key, Math.min(Math.max(contextOf(key) * 4, 1000), 1e6));
    redraw();
  }
  function row([sign, count, parts]) {
    if (sign === "…") return h("button.fold", { onclick }, `Show ${plural(count, "more line")}`);
    const words = parts.map((part, index) => part && (index % 2 ? h("mark", part) : part));
    const text = h(TAGS[sign] ?? "span", { dir: "auto" }, words);
    return h("div.line", { "data-number": count, "data-sign": sign }, text);
  }
  // Only what may scroll needs to take the focus.
  const tabindex = rows.length > 12 && 0;
  return h("div.lines", { tabindex, role: "group", "aria-label": label }, rows.map(row));
}

export function size(bytes) {
  if (bytes < 1024) return plural(bytes, "byte");
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

export const counts = ({ added, removed }) =>
  added + removed ? `adds ${plural(added, "line")}, removes ${number(removed)}` : "changes no line";

/** A version that has no lines to show: its size and, if it is a picture, that. */
export function figure(path, at, bytes, caption) {
  const picture = PICTURE.test(path) && bytes <= LARGEST_PICTURE && pictureOf(path, at);
  const facts = [caption, picture?.dimensions, size(bytes)];
  return h(
    "figure",
    picture?.image && canvas(picture.image, `${path} ${at}`),
    h("figcaption", facts.filter(Boolean).join(" · ")),
  );
}

/** It gains its image once that has come, and the page is drawn again then. */
function pictureOf(path, at) {
  const key = `${path} ${at}`;
  if (!pictures.has(key)) {
    for (const [old, { drawn }] of pictures) {
      if (Date.now() - drawn > PICTURE_KEPT_MS) pictures.delete(old);
    }
    pictures.set(key, {});
    // If it is no picture after all, or is not here, its size is still shown.
    load(pictures.get(key), path, at).then(redraw, () => {});
  }
  return Object.assign(pictures.get(key), { drawn: Date.now() });
}

async function load(picture, path, at) {
  const full = await createImageBitmap(await readBytes(path, at));
  const scale = Math.min(1, PICTURE_PIXELS / Math.max(full.width, full.height));
  const [resizeWidth, resizeHeight] = [full.width, full.height].map((n) => Math.ceil(n * scale));
  picture.image = await createImageBitmap(full, { resizeWidth, resizeHeight });
  picture.dimensions = `${full.width} × ${full.height}`;
  full.close();
}

// A canvas needs no address for the picture, which the page's content policy would refuse.
function canvas(image, key) {
  const { width, height } = image;
  const element = h("canvas", { width, height, role: "img", "aria-label": "Preview" });
  element.dataset.key = key;
  element.getContext("2d").drawImage(image, 0, 0);
  return element;
}

/** What the commit `at` did to one file. */
export function change(key, at, { path, renamed_from, rows, size, old_size, absence }) {
  if (absence) return absent(absence);
  if (rows) return rows.length ? lines(key, rows) : absent("The file is empty.");
  const before = `${at.split("+")[0]}${at.includes("+") ? "" : "~"}`;
  return h(
    "div.pictures",
    old_size !== null && figure(renamed_from ?? path, before, old_size, "Before"),
    size !== null && figure(path, at, size, old_size !== null && "After"),
  );
}
