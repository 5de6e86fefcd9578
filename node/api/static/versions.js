// One note's versions: what each changed, and restoring it.

import { action } from "./actions.js";
import { call, read } from "./api.js";
import { trail, versionLink } from "./commits.js";
import { h } from "./dom.js";
import { change, contextOf, counts } from "./lines.js";
import { address, heading, more, pill, shownOf } from "./parts.js";
import { pickerRow } from "./picker.js";
import { moment } from "./words.js";

const LEADS = {
  here: "Restoring saves a new version on every member. Every earlier one stays here.",
  deleted: "It is not in the vault now. Restore a version to bring it back.",
  held: "It is held on this node, so the file here is none of these versions.",
  missing: "Its file is missing from this node's vault folder.",
  differs: "The file on this node is not its last version yet.",
};

/** Nothing if the path is a folder's. */
export async function ofNote(asked, at) {
  const hash = location.hash;
  const [listKey, key] = [`versions ${asked}`, `version ${asked}`];
  const body = { path: asked, at, limit: shownOf(listKey), context: contextOf(key) };
  const note = await read("versions", body);
  if (note.folder !== undefined) return null;
  const { path, presence, versions, total, chosen, earlier } = note;
  // The address names the version, so that a reload shows it and a new one cannot take its place.
  if (!at && location.hash === hash) {
    history.replaceState(null, "", address("history", { path: asked, at: chosen }));
  }
  function row({ commit, node, time, changes: [did] }) {
    return pickerRow(
      commit,
      address("history", { path: did.path, at: commit }),
      commit === chosen,
      h("span", h("b", h("bdi", node)), ` ${did.action}`),
      h("span.muted", moment(time)),
    );
  }
  const lead = [
    path !== asked && [h("bdi", asked), " was renamed to this. "],
    LEADS[presence],
    presence === "held" && [" ", h("a", { href: address("held") }, "See why")],
  ];
  return [
    trail(path),
    heading(h("bdi", path), lead),
    h(
      "div.split",
      h(
        "nav.card.picker",
        { "aria-label": "Versions" },
        h("ul.rows", versions.map(row)),
        more(listKey, total > versions.length ? Infinity : 0, versions.length),
        earlier && h("p.remark", versionLink(asked, earlier, "An earlier note of this name")),
      ),
      version(key, note),
    ),
  ];
}

function version(key, { path, presence, versions, chosen, change: did, is_current, effect }) {
  const { node, time } = versions.find((each) => each.commit === chosen) ?? versions[0];
  const stands = is_current && presence === "here";
  async function restore() {
    const { restored, steps } = await call("restore", { path: did.path, at: chosen, to: path });
    if (!restored.length) return `${path} is that version already.`;
    const beside = !restored.includes(path) && steps[0].path;
    if (beside) return `Restored it as ${beside}, since a folder has its name now.`;
    return `Restored ${path} to its version of ${moment(time)}.`;
  }
  const isMerge = chosen.includes("+");
  const commit = h("a", { href: address("history", { commit: chosen }) }, chosen.slice(0, 10));
  return h(
    "article.card.version",
    { "data-key": chosen, "aria-label": "Chosen version" },
    h(
      "header",
      h(
        "div",
        h("h2", h("bdi", node), ` ${did.action}, ${moment(time)}`),
        h(
          "p.muted",
          isMerge ? "The merge" : h("code", commit),
          did.renamed_from && [" · from ", h("bdi", did.renamed_from)],
          did.path !== path && [" · as ", h("bdi", did.path)],
          did.rows && `${isMerge ? "" : " ·"} ${counts(did)}`,
        ),
      ),
      stands && pill("In the vault now", "accent"),
      effect && !stands && action("Restore this version", path, restore, { style: "primary" }),
    ),
    change(key, chosen, did),
    effect && !is_current && h("footer.muted", outcome(effect)),
  );
}

function outcome(effect) {
  if (effect.old_size === null) return "Restoring it brings the note back.";
  if (!effect.rows) return "Restoring it replaces the whole file.";
  return `Restoring it ${counts(effect)}, against the note as it is now.`;
}
