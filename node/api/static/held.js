// Files that are not syncing, and the way out for each.
// Every button sends the id of what it stood beside, so it covers nothing that came later.

import { action, confirm } from "./actions.js";
import { call, read } from "./api.js";
import { h } from "./dom.js";
import { empty, heading, more, paged, shownOf } from "./parts.js";
import { apart, number, plural } from "./words.js";

const SHOWN_AT_FIRST = 5;
const ASIDE = "is moved to .loremesh/replaced in the vault";
const SECTIONS = {
  added: {
    title: "New files that look private",
    text: "No other member has them. Remove the secret, move them out of the vault, or share them anyway.",
    buttons: [shareButton],
  },
  edited: {
    title: "Shared notes with a change that looks private",
    text: `The other members keep the earlier version. Remove the secret, or undo the change: what you saved ${ASIDE}.`,
    buttons: [shareButton, undoButton],
  },
  local: {
    title: "Changed on this read-only member",
    text: `They get no edits from other members meanwhile. If you undo a change, what was saved ${ASIDE}.`,
    buttons: [undoButton],
  },
  other: {
    title: "Files that cannot sync",
    text: "Each syncs by itself once its cause is gone.",
    buttons: [],
  },
};

function sectionOf({ group, kind, shared }) {
  if (kind === "private" || kind === "late") return shared ? "edited" : "added";
  return group ?? (kind === "read-only" ? "local" : "other");
}

export async function held() {
  const { held: holds, groups, all_groups: all } = await read("held");
  const sections = Map.groupBy(holds, sectionOf);
  const calm =
    "A file waits here if it looks private, cannot sync, or is one of many deleted at once.";
  const accident = (group) =>
    card(
      `${group.kind} ${group.deleted} ${group.folder}`,
      [titleOf(group), " in ", group.folder ? h("bdi", `${group.folder}/`) : "the top folder"],
      "This may be an accident, so the other members still have them as they were.",
      sections.get(group.id),
      { header: accidentButtons(group.id, [group], "Apply everywhere", "Bring them back") },
    );
  const section = ([name, { title, text, buttons }]) =>
    sections.has(name) && card(name, title, text, sections.get(name), { row: buttons });
  const further = more("held groups", groups.length, SHOWN_AT_FIRST);
  return [
    heading(
      "Held files",
      "What this node is keeping back from the mesh, and why.",
      groups.length > 1 && accidentButtons(all, groups, "Apply all", "Bring all back"),
    ),
    !holds.length && empty("good", "Nothing is held", calm),
    groups.slice(0, shownOf("held groups", SHOWN_AT_FIRST)).map(accident),
    further && h("section.card", further),
    Object.entries(SECTIONS).map(section),
  ];
}

function titleOf({ kind, deleted }) {
  if (kind === "old-copy") return "Replaced by old copies";
  return kind === "removed" ? "Removed while held" : deleted ? "Deleted" : "Rewritten";
}

function card(key, title, text, holds, { header, row: rowButtons = [] }) {
  const row = (hold) =>
    h(
      "li.held",
      { "data-key": hold.path },
      h("div.grow.spot", h("bdi.path", hold.path), h("span.muted", hold.reason)),
      h(
        "div.buttons",
        rowButtons.map((button) => button(hold)),
      ),
    );
  return h(
    "section.card",
    { "data-key": key },
    h(
      "header",
      h("div", h("h2", title, h("span.count", number(holds.length))), h("p.muted", text)),
      h("div.buttons", header),
    ),
    paged(key, holds, row, SHOWN_AT_FIRST),
  );
}

function accidentButtons(shown, groups, applyLabel, undoLabel) {
  const place = ({ folder }) => (folder ? apart(`${folder}/`) : "the top folder");
  const count = groups.reduce((sum, group) => sum + group.files, 0);
  const where = groups.length > 1 ? plural(groups.length, "group") : place(groups[0]);
  const about = `${plural(count, "file")} in ${where}`;
  async function undo() {
    return `Brought back ${plural((await call("undo_held", { shown })).undone.length, "file")}.`;
  }
  async function release() {
    const lines = groups.map(
      (group) => `${titleOf(group)}: ${plural(group.files, "file")} in ${place(group)}`,
    );
    const text = "The same is done on every member. Their earlier versions stay in history.";
    const title = `Apply this to ${plural(count, "file")} on every node?`;
    if (!(await confirm(title, [...lines, text], "Apply everywhere"))) return null;
    return `Released ${plural((await call("release", { shown })).released.length, "file")}.`;
  }
  const style = groups.length > 1 ? "plain" : "primary";
  return [action(applyLabel, about, release), action(undoLabel, about, undo, { style })];
}

function undoButton({ path, id }) {
  return action("Undo", path, async () => {
    await call("undo_held", { shown: id });
    return `Undid the change to ${apart(path)}.`;
  });
}

function shareButton({ path, reason, id }) {
  return action("Share anyway", path, async () => {
    const text = `${apart(path)} goes to every member and stays in their history.`;
    if (!(await confirm("Share this file for good?", [reason, text], "Share it"))) return null;
    await call("release", { shown: id });
    return `Released ${apart(path)}.`;
  });
}
