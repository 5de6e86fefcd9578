// A list of links, of which one is chosen. It is one Tab stop, and the arrow keys move in it.

import { h } from "./dom.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };
let revealed;

export function pickerRow(key, href, isChosen, ...content) {
  if (isChosen && revealed !== href) setTimeout(reveal, 0, href);
  const attributes = { href, "aria-current": isChosen && "true", tabindex: isChosen ? 0 : -1 };
  return h("li", { "data-key": key }, h("a", attributes, content));
}

/** Scrolls the list alone: the page stays where it is. */
function reveal(href) {
  const link = document.querySelector(".picker a[aria-current]");
  if (link?.getAttribute("href") !== href) return;
  const list = link.closest(".picker");
  const [row, box] = [link, list].map((element) => element.getBoundingClientRect());
  if (row.top < box.top || row.bottom > box.bottom) {
    list.scrollTop += row.top - box.top - (box.height - row.height) / 2;
  }
  revealed = href;
}

addEventListener("keydown", (event) => {
  if (!(event.key in STEPS) || !event.target.matches(".picker li > a")) return;
  const links = [...event.target.closest("ul").querySelectorAll("a")];
  const next = links[links.indexOf(event.target) + STEPS[event.key]];
  event.preventDefault();
  next?.focus();
  next?.click();
});
