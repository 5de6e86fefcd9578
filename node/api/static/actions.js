// Buttons that do something, and what the user is told about it.

import { forget } from "./api.js";
import { fill, h } from "./dom.js";

const running = new Set();
let toastTimer;

export const redraw = () => dispatchEvent(new Event("redraw"));

export function tell(text, tone = "good") {
  const toast = document.getElementById("toast");
  const dismiss = () => fill(toast);
  fill(
    toast,
    h(`div.toast.${tone}`, h("span", text), h("button", { onclick: dismiss }, "Dismiss")),
  );
  clearTimeout(toastTimer);
  if (tone === "good") toastTimer = setTimeout(dismiss, 6000);
}

/** `work` may return what to tell the user. `about` names its object, for a screen reader. */
export function action(label, about, work, { style = "plain", disabled = false } = {}) {
  const key = `${label}: ${about}`;
  async function onclick({ detail: clicks }) {
    // By a double click's second half, the next conflict's button may be in this one's place.
    if (running.has(key) || clicks > 1) return;
    running.add(key);
    redraw();
    try {
      const outcome = await work();
      if (outcome) tell(outcome);
    } catch (error) {
      tell(error.message, "bad");
    }
    running.delete(key);
    forget();
    redraw();
  }
  const busy = running.has(key) && "true";
  const attributes = { onclick, disabled, "aria-label": key, "aria-busy": busy, "data-key": key };
  return h(`button.button.${style}`, attributes, label);
}

/** For what cannot be taken back. Resolves to whether the user agreed. */
export function confirm(title, text, verb) {
  const buttons = h(
    "form.buttons",
    { method: "dialog" },
    h("button.button", { autofocus: true }, "Cancel"),
    h("button.button.danger", { value: "yes" }, verb),
  );
  const dialog = h("dialog", { "aria-label": title }, h("h2", title), h("p", text), buttons);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
