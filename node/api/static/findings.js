// What is wrong with a member's memory, and how to fix it.

import { read } from "./api.js";
import { h } from "./dom.js";
import { backupButton, checkButtons } from "./fixes.js";
import { membersOf } from "./member.js";
import { address, empty, heading, icon, paged, pill, prose } from "./parts.js";
import { capital } from "./words.js";

const SHOWN_AT_FIRST = 5;
const TONES = { violation: "bad", warning: "warn", advice: "quiet" };

export async function findings(status, parameters) {
  const members = membersOf(status);
  const member = members.find(({ id }) => id === parameters.get("node")) ?? members[0];
  const [health, local] = await Promise.all([read("health"), member.isOwn && read("findings")]);
  const reported = (id) => health.members[id]?.findings ?? [];
  const rules = new Map(reported(member.id).map((finding) => [finding.rule, finding]));
  const order = Object.keys(TONES);
  const groups = [
    ...Map.groupBy(local ? local.findings : rules.values(), (found) => found.rule).values(),
  ];
  groups.sort(([a], [b]) => order.indexOf(a.severity) - order.indexOf(b.severity));
  const tab = ({ id, label }) =>
    h(
      "a",
      { href: address("findings", { node: id }), "aria-current": id === member.id && "page" },
      h("bdi", label),
      reported(id).length > 0 && h("span.count", reported(id).length),
    );
  const lead = member.isOwn
    ? ["Where this node's workspace breaks MEMORY_SPEC. File names and lines stay on this machine."]
    : [
        "For the files and lines, run ",
        h("code", "loremesh check"),
        " on ",
        h("bdi", member.label),
        ". They never leave it.",
      ];
  return [
    heading("Findings", lead, checkButtons(member, health, { withEveryFix: true })),
    members.length > 1 && h("nav.tabs", { "aria-label": "Members" }, members.map(tab)),
    member.score !== null && member.score < health.quarantine_below && quarantine(member, health),
    groups.map((group) => card(group, rules.get(group[0].rule), member, local?.overwritten)),
    !groups.length && none(member),
  ];
}

function quarantine({ label, score }, health) {
  const text = [
    h("bdi", label),
    ` scores ${score}, so it is quarantined and does not sync. Mend its violations: it syncs again`,
    ` by itself once it scores ${health.quarantine_below}, with the edits made meanwhile.`,
  ];
  return h("div.notices", h("div.notice.bad", icon("warn"), h("span", text)));
}

function none(member) {
  if (member.score === null)
    return empty("findings", "No report yet", "It comes when this member is next in contact.");
  const text = [
    h("bdi", member.label),
    " meets every rule. Its findings show here if that changes.",
  ];
  return empty("good", "No findings", text);
}

/** A file that is gone or empty has no button of its own: "Restore files" brings it back. */
function card(group, explained, member, overwritten) {
  const { rule, phase, severity, fix, file } = group[0];
  const where = !member.isOwn && [", on ", h("bdi", member.label)];
  const spot = ({ file, line, cause }) =>
    h(
      "li.spot",
      h("code", h("bdi", file), line && `:${line}`),
      h("span.muted.grow", prose(cause)),
      ["file-shrank", "file-lost"].includes(rule) &&
        overwritten.includes(file) &&
        backupButton(member, file),
    );
  return h(
    "section.card.finding",
    { "data-key": rule },
    h(
      "header",
      h("div", h("h2", explained?.reason ?? rule), h("p.muted", `${capital(phase)} · ${rule}`)),
      pill(capital(severity), TONES[severity]),
    ),
    file !== undefined && paged(rule, group, spot, SHOWN_AT_FIRST),
    h("footer", h("span.grow", h("b", "Fix", where, ": "), prose(fix))),
  );
}
