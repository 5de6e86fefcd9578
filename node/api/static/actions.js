// Buttons that do something, and what the user is told about it.

import { Unreachable, forget } from "./api.js";
import { fill, h } from "./dom.js";

const SHOWN_MS = { good: 6000, bad: 20000 };
const running = new Set();
const toast = document.getElementById("toast");
let toastTimer;

export const redraw = () => dispatchEvent(new Event("redraw"));

/** Says how an action went. It stays for as long as the pointer or the focus is on it. */
export function tell(text, tone = "good") {
  const dismiss = h("button", { onclick: () => fill(toast) }, "Dismiss");
  fill(toast, h(`div.toast.${tone}`, h("span", text), dismiss));
  function expire() {
    if (toast.matches(":hover, :focus-within")) toastTimer = setTimeout(expire, 1000);
    else fill(toast);
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(expire, SHOWN_MS[tone]);
}

/** A failure is about what was on the screen, so it ends when the user or the node moves on. */
export function dismissFailure() {
  if (toast.querySelector(".bad")) fill(toast);
}

/** `work` may return what to tell the user. `about` names its object, for a screen reader. */
export function action(label, about, work, { style = "plain", disabled = false } = {}) {
  const key = `${label}: ${about}`;
  async function onclick({ detail: clicks }) {
    // By a double click's second half, the next conflict's button may be in this one's place.
    if (running.has(key) || clicks > 1) return;
    running.add(key);
    dismissFailure();
    redraw();
    try {
      const outcome = await work();
      if (outcome) tell(outcome);
    } catch (error) {
      const mayGoOn = error instanceof Unreachable ? " It may or may not have done that." : "";
      tell(error.message.replace(/ See: loremesh held$/, "") + mayGoOn, "bad");
    }
    running.delete(key);
    forget();
    redraw();
  }
  const busy = running.has(key) && "true";
  const attributes = { onclick, disabled, "aria-label": key, "aria-busy": busy, "data-key": key };
  return h(`button.button.${style}`, attributes, label);
}

/** For what cannot be taken back. `text` is one paragraph or several. True if agreed. */
export function confirm(title, text, verb) {
  const buttons = h(
    "form.buttons",
    { method: "dialog" },
    h("button.button", { autofocus: true }, "Cancel"),
    h("button.button.danger", { value: "yes" }, verb),
  );
  const paragraphs = [text].flat().map((part) => h("p", part));
  const dialog = h("dialog", { "aria-label": title }, h("h2", title), paragraphs, buttons);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
