// One member: its card, and the buttons that check and repair it.

import { action } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { address, pill, when } from "./parts.js";
import { ago, capital, moment, number, plural } from "./words.js";

const STATE_TONES = { ok: "good", connected: "good", offline: "quiet" };
const REPAIRS = {
  "create-daily": "made today's daily file",
  "create-archive": "made the archive folder",
  "archive-dailies": "archived old daily files",
  "expire-predictions": "expired overdue predictions",
  "flag-memory": "flagged MEMORY.md for review",
  "mark-stale-tasks": "marked stale tasks",
};

export const membersOf = (status) => [{ ...status.node, isOwn: true }, ...status.peers];

function toneOf(score, health) {
  if (score === null) return "quiet";
  return score < health.quarantine_below ? "bad" : score < health.flag_below ? "warn" : "good";
}

export function checkButtons(member, findings) {
  async function check(fix) {
    const { score, findings, repaired } = await call("check", { member: member.id, fix });
    const done = repaired.map((kind) => REPAIRS[kind] ?? kind).join(", ");
    const repairs = fix
      ? ` ${done ? `Repaired: ${done}` : "Nothing can be repaired from here"}.`
      : "";
    return `${member.label} scores ${score}, with ${plural(findings.length, "finding")}.${repairs}`;
  }
  const isAway = member.state === "offline" && !member.relayed_by;
  const disabled = isAway || (member.state === "incompatible" && !member.isOwn);
  const style = !disabled && findings.some((finding) => finding.repair) ? "primary" : "plain";
  return [
    action("Check", member.label, () => check(false), { disabled }),
    action("Repair", member.label, () => check(true), { disabled, style }),
  ];
}

function contact(member) {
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
  const state = member.state === "ok" ? "Running" : capital(member.state);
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
      pill(state, STATE_TONES[member.state] ?? "bad"),
    ),
    h("p.muted", { title: member.dial_failure }, contact(member)),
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
    h("footer", found, h("div.buttons", checkButtons(member, findings))),
  );
}
