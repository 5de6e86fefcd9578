// Files that are not syncing, and the way out for each.

import { action, confirm } from "./actions.js";
import { call, read } from "./api.js";
import { h } from "./dom.js";
import { empty, heading, paged } from "./parts.js";
import { number, plural } from "./words.js";

const SHOWN_AT_FIRST = 5;
const GROUPS = {
  mass: "mass",
  "old-copy": "mass",
  private: "private",
  late: "private",
  "read-only": "local",
};

export async function held() {
  const holds = (await read("held")).held;
  const {
    mass,
    private: secret,
    local,
    other,
  } = Object.groupBy(holds, (hold) => GROUPS[hold.kind] ?? "other");
  const calm =
    "A file waits here if it looks private, cannot sync, or is one of many deleted at once.";
  return [
    heading("Held files", "What this node is keeping back from the mesh, and why."),
    !holds.length && empty("good", "Nothing is held", calm),
    group(
      mass,
      mass?.some((hold) => hold.kind === "mass") ? "Many files changed at once" : "Old copies",
      "This may be an accident, so the other members still have them.",
      massButtons,
    ),
    group(
      secret,
      "Files that look private",
      "They stay on this machine. Move them out of the vault, remove the secret, or share them anyway.",
      null,
      shareButton,
    ),
    group(
      local,
      "Changed on this read-only member",
      "They get no edits from other members meanwhile. Undoing one moves it to .loremesh/replaced.",
      null,
      undoButton,
    ),
    group(other, "Files that cannot sync", "Each syncs by itself once its cause is gone."),
  ];
}

function group(holds, title, text, buttons, rowButton) {
  const row = ({ path, reason }) =>
    h(
      "li",
      { "data-key": path },
      h("div.grow.spot", h("bdi.path", path), h("span.muted", reason)),
      rowButton?.(path),
    );
  return (
    holds &&
    h(
      "section.card",
      { "data-key": title },
      h(
        "header",
        h("div", h("h2", title, h("span.count", number(holds.length))), h("p.muted", text)),
        buttons?.(holds),
      ),
      paged(title, holds, row, SHOWN_AT_FIRST),
    )
  );
}

function massButtons(holds) {
  const files = plural(holds.length, "file");
  const restore = async () =>
    `Brought back ${plural((await call("restore")).restored.length, "file")}.`;
  async function release() {
    const text = `The change to ${files} is made on every member. Their earlier versions stay in history.`;
    if (!(await confirm("Apply this on every node?", text, "Apply everywhere"))) return null;
    return `Released ${plural((await call("release", { deletions: true })).released.length, "file")}.`;
  }
  return h(
    "div.buttons",
    action("Apply everywhere", files, release),
    action("Bring them back", files, restore, { style: "primary" }),
  );
}

function undoButton(path) {
  return action("Undo", path, async () => {
    await call("restore", { path });
    return `Undid the change to ${path}.`;
  });
}

function shareButton(path) {
  return action("Share anyway", path, async () => {
    const text = `${path} goes to every member and stays in their history. That cannot be taken back.`;
    if (!(await confirm("Share this file for good?", text, "Share it"))) return null;
    await call("release", { path });
    return `Released ${path}.`;
  });
}
