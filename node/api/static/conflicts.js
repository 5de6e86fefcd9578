// Conflicts, with their versions side by side.

import { action } from "./actions.js";
import { call, read, readNote } from "./api.js";
import { h } from "./dom.js";
import { absent, effect, lacking, lines } from "./lines.js";
import { address, empty, heading, noteLink, paged, pill } from "./parts.js";
import { moment } from "./words.js";

const KINDS = {
  overlap: "The same part was changed. The last write won.",
  "both-created": "It was created on more than one node.",
  "edit-delete": "It was edited and deleted. The edit stayed.",
  path: "Its name clashes, or it was renamed twice. Nothing was overwritten.",
  join: "A joining node had another version. The mesh's stayed.",
  "stale-save": "It was saved without lines that had just arrived from another node.",
};

export async function conflicts(status, parameters) {
  const asked = location.hash;
  const listed = (await read("conflicts", { texts: false })).conflicts;
  const paths = [...new Set(listed.map((conflict) => conflict.path))];
  const top = heading(
    "Conflicts",
    "Edits that clashed. Whichever you keep, every version stays in history.",
  );
  if (!paths.length) {
    const text =
      "When two nodes change the same lines at once, the versions show here side by side.";
    return [top, empty("good", "No conflicts", text)];
  }
  // After one is settled, go on to the one that follows it.
  const wanted = parameters.get("path") ?? "";
  const path = paths.includes(wanted) ? wanted : (paths.find((each) => each > wanted) ?? paths[0]);
  // A conflict that comes in later must not take the place of the one being read.
  if (location.hash === asked) history.replaceState(null, "", address("conflicts", { path }));
  const row = (each) =>
    h(
      "li",
      { "data-key": each },
      h(
        "a",
        { href: address("conflicts", { path: each }), "aria-current": each === path && "true" },
        h("bdi", each),
      ),
    );
  const list = h(
    "nav.card.picker",
    { "aria-label": "Notes in conflict" },
    paged("conflicts", paths, row),
  );
  return [
    top,
    h(paths.length > 1 ? "div.split" : "div", paths.length > 1 && list, await comparison(path)),
  ];
}

async function comparison(path) {
  const [{ conflicts }, current] = await Promise.all([read("conflicts", { path }), readNote(path)]);
  const every = conflicts.flatMap((conflict) => conflict.versions);
  const versions = [...new Map(every.map((version) => [version.commit, version])).values()];
  const keep = (choice, outcome) => async () => {
    await call("resolve", { path, keep: choice });
    return `Settled ${path}: ${outcome}.`;
  };
  const isText =
    /\.(md|markdown|txt)$/i.test(path) && versions.every((v) => v.text !== null && !v.deleted);
  const isMerged = current.text !== undefined && versions.every((v) => v.text !== current.text);
  return h(
    "section.stack",
    { "data-key": path, "aria-label": path },
    h(
      "div.subheading",
      h(
        "div",
        h("h2", noteLink(path)),
        h("p.muted", [...new Set(conflicts.map(({ kind }) => KINDS[kind]))].join(" ")),
      ),
      h(
        "div.buttons",
        isText &&
          action(
            versions.length > 2 ? "Keep all" : "Keep both",
            path,
            keep("both", "kept every text"),
          ),
        action("Keep as it stands", path, keep(null, "kept it as it stands")),
      ),
    ),
    h(
      "div.versions",
      versions.map((version) => side(path, version, versions, current, keep)),
    ),
    isMerged &&
      h(
        "article.card",
        h("header", h("h3", "The note as it stands")),
        lines(`${path} now`, current.text, differing(current.text, versions)),
      ),
  );
}

const differing = (text, versions) =>
  versions.flatMap((other) =>
    other.text === null || other.deleted ? [] : lacking(text, other.text),
  );

function side(path, version, versions, current, keep) {
  const { node, commit, text, deleted, stands } = version;
  const body = deleted
    ? absent("It was deleted here.")
    : text === null
      ? absent("It is large or not text, so it cannot be shown.")
      : lines(`${path} ${commit}`, text, differing(text, versions));
  return h(
    "article.card.version",
    { "data-key": commit, "aria-label": `Version by ${node}` },
    h(
      "header.byline",
      h("h3", h("bdi", node)),
      stands && pill("In the vault now", "accent"),
      h(
        "p.muted",
        moment(version.time),
        version.path !== path && [" · as ", h("bdi", version.path)],
      ),
    ),
    body,
    h(
      "footer",
      h("span.muted", effect(version, current)),
      action(
        "Keep this one",
        `${node}, ${commit.slice(0, 8)}`,
        keep(commit, `kept ${node}'s version`),
        { style: "primary" },
      ),
    ),
  );
}
