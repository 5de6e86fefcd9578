// Conflicts: choose a side of each clash, see the result, and save it.

import { action, redraw } from "./actions.js";
import { SignedOut, Unreachable, call, read } from "./api.js";
import { clashCard } from "./clash.js";
import { h } from "./dom.js";
import { absent, contextOf, counts, lines, size } from "./lines.js";
import { address, empty, heading, noteLink, paged } from "./parts.js";
import { pickerRow } from "./picker.js";
import { capital } from "./words.js";

const KINDS = {
  overlap: "The same part was changed. The last write won.",
  "both-created": "It was created on more than one node.",
  "edit-delete": "It was edited and deleted. The edit stayed.",
  path: "Its name clashes, or it was renamed twice. Nothing was overwritten.",
  join: "A joining node had another version. The mesh's stayed.",
  "stale-save": "It was saved without lines that had just arrived from another node.",
  lost: "No member has the bytes of a version, so the one before it stands.",
};
const LISTED_AT_FIRST = 50;
const drafts = new Map(); // by path: the choices so far, and the clashes that they were made for
let settling; // the path that this page is settling
let settled; // the last one that it settled, with the commit that did

export async function conflicts(status, parameters) {
  const asked = location.hash;
  const listed = (await read("conflicts", { texts: false })).conflicts;
  const paths = [...new Set(listed.map((conflict) => conflict.path))];
  const wanted = parameters.get("path");
  // Only after settling one here does the page go on to the next.
  const goesOn = !wanted || (!paths.includes(wanted) && wanted === settling);
  const path = goesOn ? (paths.find((each) => each > (wanted ?? "")) ?? paths[0]) : wanted;
  if (goesOn && location.hash === asked) {
    history.replaceState(null, "", address("conflicts", path ? { path } : {}));
    settling = null;
  }
  const top = heading(
    "Conflicts",
    "Edits that clashed. Only the clashing lines change, and every version stays in history.",
    settled &&
      h("a.button", { href: address("history", { commit: settled }) }, "See or undo the last"),
  );
  if (!path) {
    const text = "When two nodes change the same lines at once, you choose between them here.";
    return [top, empty("good", "No conflicts", text)];
  }
  const isOpen = paths.includes(path);
  const row = (each) =>
    pickerRow(each, address("conflicts", { path: each }), each === path, h("bdi", each));
  const first = Math.max(LISTED_AT_FIRST, paths.indexOf(path) + 1);
  const list =
    isOpen &&
    paths.length > 1 &&
    h(
      "nav.card.picker",
      { "aria-label": "Notes in conflict" },
      paged("conflicts", paths, row, first),
    );
  const kinds = listed.filter((conflict) => conflict.path === path).map(({ kind }) => KINDS[kind]);
  const content = isOpen ? await review(path, kinds.join(" ")) : gone(path, paths);
  return [top, h(list ? "div.split" : "div", list, content)];
}

function gone(path, paths) {
  const next = paths.find((each) => each > path) ?? paths[0];
  return empty(
    "good",
    "This conflict is no longer open",
    [noteLink(path), " was settled or renamed elsewhere. Its history shows by whom."],
    next &&
      h("a.button", { href: address("conflicts", { path: next }) }, "Go to the next conflict"),
  );
}

async function review(path, lead) {
  const key = `result ${path}`;
  const draft = drafts.get(path);
  const found = await read("review", { path, ...draft, context: contextOf(key) }).catch((error) => {
    if (error instanceof SignedOut || error instanceof Unreachable) throw error;
    return { clashes: [], steps: [], trouble: error.message };
  });
  const { clashes, seen } = found;
  const isOutdated = draft && draft.seen !== seen;
  const choices = draft && !isOutdated ? draft.choices : clashes.map(() => null);
  function choose(chosen) {
    drafts.set(path, { seen, choices: chosen });
    redraw();
  }
  const save = (chosen) => async () => {
    settling = path;
    const body = found.trouble ? { path } : { path, seen, choices: chosen };
    const { commit } = await call("resolve", body).catch((error) => {
      settling = null;
      throw error;
    });
    drafts.delete(path);
    settled = commit;
    return `Settled ${path}.`;
  };
  const card = (clash, index) =>
    clashCard(clash, index, choices[index], (choice) => choose(choices.with(index, choice)));
  return h(
    "section.stack",
    // With other clashes it is another section, so that no button changes its meaning in place.
    { "data-key": `${path} ${seen}`, "aria-label": path },
    h(
      "div.subheading",
      h("div", h("h2", noteLink(path)), h("p.muted", lead)),
      h("div.buttons", forAll(clashes, choose), afterStaleSave(path, clashes, save)),
    ),
    isOutdated && h("p.card.remark", "The clashes have changed since you chose. Choose again."),
    clashes.map(card),
    result(key, path, found, save(choices)),
  );
}

/** Buttons that make the same choice at every clash. */
function forAll(clashes, choose) {
  const button = (label, pick) =>
    h("button.button", { onclick: () => choose(clashes.map(pick)) }, label);
  const sideOf = (node) => (clash) => {
    const number = clash.sides.findLastIndex((side) => side.node === node);
    return number < 0 ? null : number;
  };
  const nodes = new Set(clashes.flatMap(({ sides }) => sides.map((side) => side.node)));
  return (
    clashes.length > 1 && [
      [...nodes].map((node) => button(h("span", "All from ", h("bdi", node)), sideOf(node))),
      clashes.every((clash) => clash.both) && button("Both for all", () => "both"),
    ]
  );
}

/** The guess that a save was stale, or that it was not, is reversed in one step. */
function afterStaleSave(path, clashes, save) {
  if (!clashes.length || clashes.some((c) => c.kind !== "stale-save" || c.scope !== "lines"))
    return;
  return clashes.some((clash) => clash.both)
    ? action("Bring the lines back", path, save(clashes.map(() => "both")))
    : action("Remove the lines after all", path, save(clashes.map(() => 0)));
}

function result(key, path, { steps, result: note, trouble }, save) {
  const effects = steps.map((step) =>
    step.action === "delete"
      ? ["Deletes ", h("bdi", step.path), ". "]
      : `${note.rows ? capital(counts(note)) : "Replaces the whole file"}. `,
  );
  const isDeleted = note?.size === null;
  const preview = trouble
    ? absent(trouble)
    : note.rows?.length && !isDeleted
      ? lines(key, note.rows)
      : absent(isDeleted ? "The note is deleted." : `A file of ${size(note.size)}.`);
  const label = steps.length ? "Save this result" : "Keep as it stands";
  return [
    h(
      "article.card",
      { "data-key": "result", "aria-label": "Result" },
      h("header", h("h3", "Result")),
      preview,
    ),
    // It stays in view, so that a choice is not taken for the last step.
    h(
      "div.card.settle",
      h("span.grow", steps.length ? [h("b", "Not saved yet. "), effects] : "No file changes."),
      action(label, path, save, { style: "primary" }),
    ),
  ];
}
