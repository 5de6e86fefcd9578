// The vault's history, and one note's versions with restore.

import { action, redraw } from "./actions.js";
import { call, read, readNote } from "./api.js";
import { h } from "./dom.js";
import { absent, effect, lacking, lines } from "./lines.js";
import { address, empty, heading, icon, more, noteLink, pill, shownOf, when } from "./parts.js";
import { moment, number } from "./words.js";

const CHANGES_SHOWN = 3;

export function pastVersions(status, parameters) {
  const path = parameters.get("path");
  return path ? ofNote(path, parameters.get("at")) : ofVault(status, parameters.get("find") ?? "");
}

async function readLog(path) {
  const limit = shownOf(`log ${path}`);
  const { commits } = await read("log", { path, limit: limit + 1 });
  return [commits.slice(0, limit), more(`log ${path}`, commits.length > limit ? Infinity : 0)];
}

async function ofVault(status, query) {
  function oninput({ target }) {
    history.replaceState(null, "", address("history", { find: target.value }));
    redraw();
  }
  const label = "Find a note by name, even a deleted one";
  return [
    heading(
      "History",
      "Every saved version of every note. Open one to read its past or restore it.",
    ),
    h("input.search", {
      type: "search",
      value: query,
      placeholder: label,
      "aria-label": label,
      maxlength: 200,
      oninput,
    }),
    await (query.trim() ? matches(query) : latest(status)),
  ];
}

async function matches(query) {
  const { paths, total } = await read("paths", { query, limit: shownOf("paths") });
  if (!total)
    return empty("file", "No note has that name", "Try a part of its name or its folder's.");
  const row = ({ path, deleted }) =>
    h(
      "li",
      { "data-key": path },
      h("span.badge", icon("file")),
      h("span.grow", noteLink(path)),
      deleted && pill("Deleted"),
    );
  return h("section.card", h("ul.rows", paths.map(row)), more("paths", total));
}

async function latest(status) {
  const [commits, older] = await readLog("");
  if (!commits.length) {
    return empty("history", "No history yet", [
      "Save a note in ",
      h("code", status.vault.path),
      " to start it.",
    ]);
  }
  function row({ commit, node, time, changed, changes }) {
    const shown = changes.slice(0, CHANGES_SHOWN);
    const parts = shown.map((change, index) => [
      index ? ", " : " ",
      change.action !== shown[index - 1]?.action && `${change.action} `,
      noteLink(change.path),
    ]);
    const rest = changed > shown.length && ` and ${number(changed - shown.length)} more`;
    return h(
      "li.event",
      { "data-key": commit },
      h("span.badge.is-edit", icon("edit")),
      h("span.grow", h("b", h("bdi", node)), parts, rest),
      when(time),
    );
  }
  return h("section.card", h("ul.rows", commits.map(row)), older);
}

async function ofNote(path, at) {
  const [[commits, older], current] = await Promise.all([readLog(path), readNote(path)]);
  const actionOf = (entry) => entry.changes[0]?.action ?? "edited";
  const chosen =
    commits.find((entry) => entry.commit === at) ??
    commits.find((entry) => actionOf(entry) !== "deleted") ??
    commits[0];
  const { commit, node, time } = chosen;
  const version =
    actionOf(chosen) === "deleted"
      ? { absence: "It was deleted here.", missing: true }
      : await readNote(path, commit);
  const isText = version.text !== undefined;
  const isCurrent = isText && version.text === current.text;
  const marks = isText && current.text !== undefined ? lacking(version.text, current.text) : [];
  async function restore() {
    const { restored } = await call("restore", { path, at: commit });
    return restored.length
      ? `Restored ${path} to its version of ${moment(time)}.`
      : `${path} is that version already.`;
  }
  const row = (entry) =>
    h(
      "li",
      { "data-key": entry.commit },
      h(
        "a",
        {
          href: address("history", { path, at: entry.commit }),
          "aria-current": entry === chosen && "true",
        },
        h("span", h("b", h("bdi", entry.node)), ` ${actionOf(entry)}`),
        h("span.muted", moment(entry.time)),
      ),
    );
  const lead = current.missing
    ? "It is not in the vault now. Restore a version to bring it back."
    : "Restoring saves a new version on every member. Every earlier one stays here.";
  return [
    h("a.back", { href: address("history") }, "← History"),
    heading(h("bdi", path), lead),
    h(
      "div.split",
      h("nav.card.picker", { "aria-label": "Versions" }, h("ul.rows", commits.map(row)), older),
      h(
        "article.card.version",
        { "data-key": commit, "aria-label": "Chosen version" },
        h(
          "header",
          h(
            "div",
            h("h2", h("bdi", node), ", ", when(time)),
            h(
              "p.muted",
              h("code", commit.slice(0, 10)),
              marks.length > 0 && " · marked lines are not in the note now",
            ),
          ),
          isCurrent && pill("In the vault now", "accent"),
        ),
        isText ? lines(`${path} ${commit}`, version.text, marks) : absent(version.absence),
        !isCurrent &&
          !version.missing &&
          h(
            "footer",
            h("span.muted", effect(version, current)),
            action("Restore this version", path, restore, { style: "primary" }),
          ),
      ),
    ),
  ];
}
