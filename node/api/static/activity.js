// The live feed.

import { read } from "./api.js";
import { h } from "./dom.js";
import { empty, heading, icon, noteLink, when } from "./parts.js";

const SYMBOLS = { edit: "edit", note: "note", report: "findings" };

export async function activity(status) {
  const { events } = await read("feed");
  const hint = ["Save a note in ", h("code", status.vault.path), " and it shows here at once."];
  return [
    heading(
      "Activity",
      "Edits across the mesh, this node's agent notes and members' news, as they happen.",
    ),
    !events.some(({ kind }) => kind === "edit") && empty("activity", "No edits lately", hint),
    events.length > 0 && h("section.card", { "data-key": "events" }, eventRows(events)),
  ];
}

export function eventRows(events) {
  const row = (event) =>
    h(
      "li.event",
      { "data-key": event.time },
      h(`span.badge.is-${event.kind}`, icon(SYMBOLS[event.kind] ?? "mesh")),
      h("span.grow", describe(event)),
      when(event.time),
    );
  return h("ul.rows", events.toReversed().map(row));
}

function describe({ kind, text, node, path }) {
  const who = h("b", h("bdi", node));
  if (kind === "note") return [who, " noted ", h("q", text)];
  if (kind !== "edit") return text;
  const [, verb, rest] = text.slice(node.length).match(/^( \S+ )(.*)$/s);
  return [who, verb, noteLink(path), rest.slice(path.length)];
}
