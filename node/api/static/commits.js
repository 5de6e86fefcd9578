// Commits: a list of them, what one changed, and going back on it.

import { action, confirm } from "./actions.js";
import { call, read } from "./api.js";
import { h } from "./dom.js";
import { change, contextOf, counts } from "./lines.js";
import { address, heading, icon, more, shownOf, when } from "./parts.js";
import { capital, moment, number, plural } from "./words.js";

const CHANGES_SHOWN = 3;
const FILES_SHOWN = 20;
const NAMES_ASKED_ABOUT = 5;
const VERBS = { create: "Brings back", change: "Changes", rename: "Renames", delete: "Deletes" };

export const versionLink = (path, at, text = path) =>
  h("a.path", { href: address("history", { path, at }) }, h("bdi", text));

export const folderLink = (folder, text) =>
  h("a", { href: address("history", { folder }) }, h("bdi", text));

/** The way back up, through each folder above a path. */
export function trail(path = "") {
  const names = path.split("/").slice(0, -1);
  const step = (name, depth) => [
    h("span", "/"),
    folderLink(names.slice(0, depth + 1).join("/"), name),
  ];
  const top = h("a", { href: address("history") }, "← History");
  return h("nav.trail", { "aria-label": "Folders" }, top, names.map(step));
}

const named = ({ path, renamed_from }, commit) => [
  renamed_from && [h("bdi", renamed_from), " to "],
  versionLink(path, commit),
];

/** The latest commits to a folder or the vault, or nothing if there are none. */
export async function commitList(folder) {
  const limit = shownOf(`log ${folder}`);
  const { commits } = await read("log", { path: folder, limit: limit + 1, paths: CHANGES_SHOWN });
  function row({ commit, node, time, changed, changes, erased }) {
    const href = address("history", { commit, ...(folder && { folder }) });
    const parts = changes.map((each, index) => [
      index ? ", " : " ",
      each.action !== changes[index - 1]?.action && `${each.action} `,
      named(each, commit),
    ]);
    const rest = changed - changes.length;
    return h(
      "li.event",
      { "data-key": commit },
      h("span.badge.is-edit", icon("edit")),
      h(
        "span.grow",
        h("b", h("bdi", node)),
        parts,
        erased > 0 && ` erased past versions: ${number(erased)}`,
        rest > 0 && [" and ", h("a", { href }, `${number(rest)} more`)],
      ),
      when(time),
      h("a", { href, "aria-label": `Commit ${commit.slice(0, 8)}` }, h("code", commit.slice(0, 8))),
    );
  }
  const older = more(`log ${folder}`, commits.length > limit ? Infinity : 0);
  const rows = h("ul.rows", commits.slice(0, limit).map(row));
  return commits.length > 0 && h("section.card", rows, older);
}

export async function ofCommit(at, folder) {
  const key = `commit ${at} ${folder}`;
  const asked = { at, path: folder, limit: shownOf(key, FILES_SHOWN), context: contextOf(key) };
  const { commit, node, time, changed, changes } = await read("diff", asked);
  const short = commit.slice(0, 8);
  const undo = () => goBack("undo", { at: commit, path: folder }, "Undo this commit?", "Undo it");
  const restore = () =>
    goBack("restore", { at: `${commit}~`, path: folder }, `Restore ${folder}?`, "Restore it");
  const file = (each) =>
    h(
      "article.card",
      { "data-key": each.path, "aria-label": each.path },
      h(
        "header",
        h("span", `${capital(each.action)} `, named(each, commit)),
        each.rows && h("span.muted", capital(counts(each))),
      ),
      (!each.renamed_from || each.added + each.removed > 0) && change(key, commit, each),
    );
  return [
    trail(folder && `${folder}/`),
    heading(
      [h("bdi", node), ` changed ${plural(changed, "file")}`],
      [moment(time), " · ", h("code", commit.slice(0, 10))],
      folder && action("Restore the folder to before this", `${folder}, ${short}`, restore),
      action("Undo this commit", short, undo, { style: "primary" }),
    ),
    changes.map(file),
    changed > changes.length && h("div.card", more(key, changed, FILES_SHOWN)),
  ];
}

const some = (paths) =>
  h(
    "span.muted",
    paths.slice(0, NAMES_ASKED_ABOUT).map((path, index) => [index > 0 && ", ", h("bdi", path)]),
    paths.length > NAMES_ASKED_ABOUT && ` and ${number(paths.length - NAMES_ASKED_ABOUT)} more`,
  );

/** Asks with what a dry run found, and then does just that. */
async function goBack(operation, asked, title, verb) {
  const { steps, left, seen } = await call(operation, { ...asked, dry_run: true });
  if (!steps.length && left.length) {
    throw new Error(
      `Nothing can be undone, as ${left[0]} has changed since. Open it to restore it.`,
    );
  }
  if (!steps.length) return "There is nothing to change: it is so already.";
  const text = [...Map.groupBy(steps, (step) => step.action)].map(([kind, each]) => [
    h("b", `${VERBS[kind]} ${plural(each.length, "file")}: `),
    some(each.map((step) => step.path)),
  ]);
  if (left.length) {
    text.push([h("b", `Leaves ${plural(left.length, "file")} changed since: `), some(left)]);
  }
  text.push("It happens on every member, and can be undone in History.");
  if (!(await confirm(title, text, verb))) return;
  const here = location.hash;
  const done = await call(operation, { ...asked, seen });
  if (done.commit && location.hash === here) {
    location.hash = address("history", { commit: done.commit });
  }
  return `Done: ${plural(done.steps.length, "file")} changed.`;
}
