// The buttons that check a member, and those that can mend one of its findings.

import { action, confirm } from "./actions.js";
import { call } from "./api.js";
import { apart, plural } from "./words.js";

// What each repair did, and what it failed to do.
const REPAIRS = {
  "create-daily": ["made today's daily file", "make today's daily file"],
  "create-archive": ["made the archive folder", "make the archive folder"],
  "archive-dailies": ["archived old daily files", "archive old daily files"],
  "expire-predictions": ["expired overdue predictions", "expire overdue predictions"],
  "flag-memory": ["flagged MEMORY.md for review", "flag MEMORY.md"],
  "mark-stale-tasks": ["marked stale tasks", "mark stale tasks"],
};
const ARCHIVE = [
  "Archive old daily files?",
  "Daily files over 30 days old move to memory/archive/, also those from before adoption.",
  "Archive them",
];
const HEADINGS = [
  "Add the missing headings?",
  "Your memory files are edited, after a backup. To preview it: loremesh check --unsafe-fixes --diff",
  "Add them",
];

/** A card has room for the most useful fix only. */
export function checkButtons(member, health, { withEveryFix = false } = {}) {
  const { findings = [], offers = [] } = health.members[member.id] ?? {};
  const isAway = member.state === "offline" && !member.relayed_by;
  const disabled = isAway || (member.state === "incompatible" && !member.isOwn);
  const check = async () => standing(member, await call("check", { member: member.id }));
  const usable = disabled ? [] : offers.slice(0, withEveryFix ? undefined : 1);
  return [
    action("Check", member.label, check, { disabled }),
    usable.map((option, index) => fixButton(member, option, findings, index ? "plain" : "primary")),
  ];
}

function fixButton(member, option, findings, style) {
  const movesFiles = member.isOwn && findings.some(({ repair }) => repair === "archive-dailies");
  const [label, question] = {
    fix: ["Repair", movesFiles && ARCHIVE],
    "add-missing": [findings.some((found) => found.is_loss) ? "Restore files" : "Add files"],
    "unsafe-fixes": ["Add headings", HEADINGS],
  }[option];
  async function fix() {
    if (question && !(await confirm(...question))) return null;
    const asked = member.isOwn
      ? call("fix", { option })
      : call("check", { member: member.id, fix: true });
    return outcome(member, await asked);
  }
  return action(label, member.label, fix, { style });
}

/** For one of this node's files that was overwritten. */
export function backupButton(member, file) {
  return action("Restore backup", file, async () => {
    const text = `${file} goes back to what it held before. Its present text is backed up.`;
    if (!(await confirm("Restore this file?", text, "Restore it"))) return null;
    return outcome(member, await call("restore_backup", { file }));
  });
}

/** What to tell the user. Throws it if anything failed. */
function outcome(member, result) {
  const done = doneBy(result);
  const failed = Object.entries(result.failed).map(
    ([what, cause]) => `Could not ${REPAIRS[what]?.[1] ?? `fix ${what}`}: ${cause}.`,
  );
  const text = [...failed, ...done, standing(member, result)].join(" ");
  if (failed.length) throw new Error(text);
  return done.length ? text : `There was nothing to change. ${text}`;
}

function doneBy({ restored = [], added = [], repaired, edited = [] }) {
  return Object.entries({
    "Restored from backups": restored,
    Added: added,
    Repaired: repaired.map((kind) => REPAIRS[kind][0]),
    "Added headings to": edited,
  }).flatMap(([label, names]) => (names.length ? `${label}: ${names.join(", ")}.` : []));
}

const standing = ({ label }, { score, findings }) =>
  `${apart(label)} scores ${score}, with ${plural(findings.length, "finding")}.`;
