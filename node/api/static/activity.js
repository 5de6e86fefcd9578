// What the members did lately: edits from history, and this run's other events.

import { read } from "./api.js";
import { h } from "./dom.js";
import { address, empty, heading, icon, more, shownOf, when } from "./parts.js";
import { clock, day, moment, number, plural } from "./words.js";

const SYMBOLS = { edit: "edit", note: "note", report: "findings" };

export async function activity(status) {
  const limit = shownOf("activity");
  const events = await readEvents(limit + 1);
  const hint = ["Save a note in ", h("code", status.vault.path), " and it shows here at once."];
  const at = (time) => h("time", { title: moment(time) }, clock(time));
  const card = ([title, ofDay]) =>
    h(
      "section.card",
      { "data-key": title },
      h("header", h("h2", title)),
      eventRows(joined(ofDay), at),
    );
  const older = more("activity", events.length > limit ? Infinity : 0);
  return [
    heading("Activity", "Edits across the mesh, this node's agent notes and members' news."),
    !events.some(({ kind }) => kind === "edit") && empty("activity", "No edits lately", hint),
    [...Map.groupBy(events.slice(0, limit), ({ time }) => day(time))].map(card),
    older && h("section.card", older),
  ];
}

/** The newest first: at least `count`, if there are that many. */
export async function readEvents(count) {
  const { edits, events } = await read("activity", { limit: count });
  // A member that comes and goes, or whose score moves, gets one row.
  const subject = ({ kind, text, time }) => (kind === "note" ? time : text.replace(/ \S+$/, ""));
  const news = [...Map.groupBy(events, subject).values()].map(([latest]) => latest);
  const all = [...edits.map((edit) => ({ ...edit, kind: "edit" })), ...news];
  return all.sort((a, b) => b.time - a.time);
}

/** Makes one event of what a member did to several notes within one minute of the clock. */
function joined(events) {
  const kindOf = ({ kind, node, action, time, saves, more, renamed_from: from }) =>
    kind === "edit" && saves === 1 && !more && !from && `${node} ${action} ${clock(time)}`;
  const rows = [];
  for (const event of events) {
    const last = rows.at(-1);
    if (last && kindOf(event) && kindOf(event) === kindOf(last)) last.also.push(event);
    else rows.push({ ...event, also: [] });
  }
  return rows;
}

export function eventRows(events, at = when) {
  const row = (event) =>
    h(
      "li.event",
      { "data-key": `${event.began ?? event.time} ${event.path}` },
      h(`span.badge.is-${event.kind}`, icon(SYMBOLS[event.kind] ?? "mesh")),
      h("span.grow", describe(event)),
      at(event.time),
    );
  return h("ul.rows", events.map(row));
}

const link = ({ path, commit }) =>
  h("a.path", { href: address("history", { path, at: commit }) }, h("bdi", path));

function describe(event) {
  const who = h("b", h("bdi", event.node));
  if (event.kind === "note") return [who, " noted ", h("q", { dir: "auto" }, event.text)];
  if (event.kind !== "edit") return event.text;
  const { action, renamed_from: from, more: others, commit, saves, began } = event;
  const rest = h("a", { href: address("history", { commit }) }, `${number(others ?? 0)} more`);
  return [
    who,
    ` ${action} `,
    from && [h("bdi", from), " to "],
    link(event),
    event.also?.map((other) => [", ", link(other)]),
    others && [" and ", rest],
    saves > 1 && [" ", h("span.muted", `· ${plural(saves, "save")} since ${clock(began)}`)],
  ];
}
