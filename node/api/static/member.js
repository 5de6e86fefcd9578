// One member's card.

import { h } from "./dom.js";
import { checkButtons } from "./fixes.js";
import { address, pill, when } from "./parts.js";
import { ago, capital, moment, number, plural } from "./words.js";

const STATE_TONES = { Running: "good", Connected: "good", Offline: "quiet", Paused: "warn" };
const PAUSES = {
  folder: "its vault folder is missing",
  disk: "its disk is full",
  store: "its store is damaged",
  other: "it cannot use its vault",
};

export const membersOf = (status) => [{ ...status.node, isOwn: true }, ...status.peers];

function toneOf(score, health) {
  if (score === null) return "quiet";
  return score < health.quarantine_below ? "bad" : score < health.flag_below ? "warn" : "good";
}

function stateOf({ state, paused }) {
  if (paused && state !== "quarantined" && state !== "incompatible") return "Paused";
  return state === "ok" ? "Running" : capital(state);
}

function contact(member, health) {
  if (member.state === "quarantined") return `No sync until it scores ${health.quarantine_below}`;
  if (member.paused) return `No sync, as ${PAUSES[member.paused]}`;
  if (member.isOwn) return "This node";
  if (member.receiving) {
    const [done, total] = member.receiving.map((bytes) => number(Math.round(bytes / 2 ** 20)));
    return `Receiving ${done} of about ${total} MiB`;
  }
  if (member.relayed_by) return ["Syncs through ", h("bdi", member.relayed_by)];
  if (member.address) return `Linked now, at ${member.address}`;
  return member.last_contact ? ["Last contact ", when(member.last_contact)] : "No contact yet";
}

function trend(points) {
  if (!points.length) return null;
  const scores = points.map((point) => point.score);
  const floor = Math.min(...scores, 92) - 6;
  const heights = scores.map((score) => (4 + (36 * (100 - score)) / (100 - floor)).toFixed(1));
  if (heights.length === 1) heights.push(heights[0]);
  const line = heights
    .map((y, i) => `${((136 * i) / (heights.length - 1)).toFixed(1)} ${y}`)
    .join("L");
  const range = `${Math.min(...scores)} to ${Math.max(...scores)}`;
  const label = `Score trend: ${range} over ${plural(points.length, "report")} since ${moment(points[0].time)}`;
  return h(
    "svg.trend",
    { viewBox: "0 0 140 44", role: "img", "aria-label": label },
    h("title", label),
    h("path.area", { d: `M0 44L${line}V44z` }),
    h("path.stroke", { d: `M${line}` }),
    h("circle", { cx: 136, cy: heights.at(-1), r: 2.8 }),
  );
}

function phase([name, score], health) {
  const bar = h(
    "svg.bar",
    { "aria-hidden": "true" },
    h("rect", { width: `${score}%`, height: 5, rx: 2.5 }),
  );
  return h(`li.${toneOf(score, health)}`, h("span", capital(name)), bar, h("span.value", score));
}

export function memberCard(member, health) {
  const { findings = [], trend: points = [] } = health.members[member.id] ?? {};
  const isOld = member.state === "offline" && points.length > 0;
  const state = stateOf(member);
  const found = findings.length
    ? h("a", { href: address("findings", { node: member.id }) }, plural(findings.length, "finding"))
    : h("span.muted", member.score === null ? "No report yet" : "No findings");
  return h(
    `article.card.member.is-${member.state}`,
    { "data-key": member.id, "aria-label": member.label },
    h(
      "header",
      h("h3", { title: `${member.label}\n${member.id}` }, h("bdi", member.label)),
      member.role === "read-only" && pill("Read-only", "quiet"),
      pill(state, STATE_TONES[state] ?? "bad"),
    ),
    h("p.muted", { title: member.dial_failure }, contact(member, health)),
    h(
      `div.score.${toneOf(member.score, health)}`,
      h(
        "div",
        h("strong", member.score ?? "–"),
        h("span.muted", isOld ? ago(points.at(-1).time) : "/ 100"),
      ),
      trend(points),
    ),
    h(
      "ul.phases",
      Object.entries(member.phases).map((entry) => phase(entry, health)),
    ),
    h("footer", found, h("div.buttons", checkButtons(member, health))),
  );
}
