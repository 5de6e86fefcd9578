// The history of the vault or a folder, and the search for a note.

import { redraw } from "./actions.js";
import { call, read } from "./api.js";
import { commitList, folderLink, ofCommit, trail } from "./commits.js";
import { h } from "./dom.js";
import { address, empty, heading, icon, more, noteLink, pill, shownOf } from "./parts.js";
import { ofNote } from "./versions.js";

// Reading every note takes a while, so names are drawn first, and one search runs at a time.
let inTexts = {};
let isSearching = false;

export async function pastVersions(status, parameters) {
  const [path, at, commit, folder] = ["path", "at", "commit", "folder"].map((name) =>
    parameters.get(name),
  );
  if (commit) return ofCommit(commit, folder ?? "");
  if (folder) return ofFolder(folder);
  if (path) return (await ofNote(path, at)) ?? ofFolder(path);
  return ofVault(status, parameters.get("find") ?? "");
}

async function ofFolder(folder) {
  const lead = "Open a commit to undo it, or to restore this folder to before it.";
  return [trail(folder), heading(h("bdi", `${folder}/`), lead), await commitList(folder)];
}

async function ofVault(status, query) {
  function oninput({ target }) {
    history.replaceState(null, "", address("history", { find: target.value }));
    redraw();
  }
  const label = "Find a note by its name or text, even a deleted one";
  const start = ["Save a note in ", h("code", status.vault.path), " to start it."];
  return [
    heading(
      "History",
      "Every version of every note. Open a note to restore it, or a commit to undo it.",
    ),
    h("input.search", {
      type: "search",
      value: query,
      placeholder: label,
      "aria-label": label,
      maxlength: 200,
      dir: "auto",
      oninput,
    }),
    query.trim()
      ? await matches(query, status.vault.commits)
      : (await commitList("")) || empty("history", "No history yet", start),
  ];
}

/** The notes whose text holds the query, or nothing while they are first being looked for. */
function textMatches(query, commits) {
  const limit = shownOf("texts");
  const key = JSON.stringify([query, limit, commits]);
  if (inTexts.key !== key && !isSearching) {
    isSearching = true;
    call("texts", { query, limit })
      .catch((error) => ({ paths: [], error }))
      .then((found) => {
        [inTexts, isSearching] = [{ key, query, ...found }, false];
        redraw();
      });
  }
  return inTexts.query === query && inTexts;
}

async function matches(query, commits) {
  const { paths, total, folders } = await read("paths", { query, limit: shownOf("paths") });
  const texts = textMatches(query, commits);
  const row = ({ path, deleted, renamed_to, snippet }) =>
    h(
      "li",
      { "data-key": path },
      h("span.badge", icon("file")),
      h("span.grow", noteLink(path), snippet && h("span.snippet", { dir: "auto" }, snippet)),
      renamed_to && h("span.muted", "Renamed to ", h("bdi", renamed_to)),
      deleted && pill("Deleted"),
    );
  const folderRow = (folder) =>
    h(
      "li",
      { "data-key": `${folder}/` },
      h("span.badge", icon("history")),
      h("span.grow", folderLink(folder, `${folder}/`)),
      pill("Folder"),
    );
  const card = (title, rows, rest) =>
    rows.length > 0 &&
    h(
      "section.card",
      { "data-key": title, "aria-label": title },
      h("header", h("h2", title)),
      h("ul.rows", rows),
      rest,
    );
  const byName = card(
    "By name",
    [...folders.map(folderRow), ...paths.map(row)],
    more("paths", total),
  );
  if (!texts) return [byName, h("p.muted", "Looking in the notes' text…")];
  if (texts.error) return [byName, h("p.muted", texts.error.message)];
  const byText = card("By text", texts.paths.map(row), more("texts", texts.more ? Infinity : 0));
  const nothing = empty("file", "No note has those words", "Try fewer, or a part of one.");
  return byName || byText ? [byName, byText] : nothing;
}
