// One clash: its sides to choose from, between the lines that merged around it.

import { versionLink } from "./commits.js";
import { h } from "./dom.js";
import { absent, figure, lines } from "./lines.js";
import { pill } from "./parts.js";
import { moment } from "./words.js";

/** `choice` is a side's number, "both", or null for what stands. */
export function clashCard(clash, index, choice, choose) {
  const { scope, sides, above, below } = clash;
  const title = titleOf(clash);
  const chosen = choice ?? (scope === "name" ? "both" : sides.length - 1);
  const option = (label, about, value) =>
    h(
      "button.button",
      {
        onclick: () => choose(value),
        "aria-pressed": String(value === chosen),
        "aria-label": `${label}: ${about}`,
      },
      label,
    );
  const side = (each, number) =>
    h(
      `article.side${[number, "both"].includes(chosen) ? ".is-chosen" : ""}`,
      { "aria-label": `Side of ${each.node}` },
      h(
        "header",
        h(
          "div",
          h("b", h("bdi", each.node)),
          " ",
          each.stands && pill("In the vault now", "accent"),
          h("div", versionLink(each.path, each.commit, moment(each.time))),
        ),
        option("Keep this", `${each.node}, ${title}`, number),
      ),
      content(scope, each),
    );
  const hasBoth = clash.both && scope !== "file";
  return h(
    "section.card.clash",
    { "data-key": `clash ${index}`, "aria-label": title },
    h(
      "header",
      h("h3", h("bdi", title)),
      hasBoth && option(sides.length > 2 ? "Keep all" : "Keep both", title, "both"),
    ),
    above.length > 0 && lines("", above, "Merged lines above"),
    h("div.sides", sides.map(side)),
    below.length > 0 && lines("", below, "Merged lines below"),
  );
}

function titleOf({ scope, line, key }) {
  const titles = { file: "The whole file", name: "Its name", key: key.join(" › ") };
  return titles[scope] ?? `Line ${line}`;
}

function content(scope, { path, commit, deleted, size, parts: own }) {
  const asRows = (each) => each.map((parts) => [" ", "", parts]);
  if (scope === "name") return lines("", asRows([[path]]));
  if (own) return own.length ? lines("", asRows(own)) : absent("Nothing here.");
  return deleted ? absent("It was deleted here.") : figure(path, commit, size);
}
