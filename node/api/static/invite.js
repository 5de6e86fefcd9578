// Inviting a machine. The node says what became of each code; the page guesses nothing.

import { action } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { address, command, empty, heading, icon } from "./parts.js";
import { plural } from "./words.js";

const ENDINGS = {
  expired: ["The invitation has expired", "No machine joined with it."],
  cancelled: ["The invitation is cancelled", "Its code no longer works."],
  lost: ["The invitation no longer works", "A code ends when its node restarts."],
};

let followed = null; // the code that this page made, or last showed

export async function invite(status) {
  if (status.node.role === "read-only") {
    const text = "Invite from a member that can write.";
    return [heading("Invite a machine"), empty("invite", "This node is read-only", text)];
  }
  const asked = followed;
  const { invitations, addresses } = await call("invitations");
  const open = invitations.filter(({ state }) => state === "open");
  const code = asked ?? open[0]?.code;
  const current = invitations.find((issued) => issued.code === code) ?? (code && { state: "lost" });
  const others = open.filter((issued) => issued !== current);
  followed ??= code;
  return [
    heading(
      "Invite a machine",
      "It will share the vault. Its agent's private memory stays its own.",
    ),
    current?.refusal && refusal(current),
    current?.state === "open" ? waiting(current, addresses, status.node.mdns) : outcome(current),
    others.length > 0 && stillOpen(others),
  ];
}

function issueButtons(label, style) {
  const issue = (readOnly) => async () => {
    followed = (await call("invite", { read_only: readOnly })).code;
  };
  return [
    action("Invite read-only", "for one machine", issue(true)),
    action(label, "for one machine", issue(false), { style }),
  ];
}

const cancelButton = ({ code }) =>
  action("Cancel", code, async () => void (await call("cancel_invitation", { code })));

const expiry = ({ seconds }) => `Expires in ${plural(Math.ceil(seconds / 60), "minute")}`;

function refusal({ refusal: reason, state }) {
  const text = ["A join was refused. ", reason, state === "open" && " The code still works."];
  return h("div.notices", h("div.notice.warn", icon("warn"), h("span", text)));
}

function outcome(issued) {
  if (issued?.state === "used") {
    const see = h("a.button.primary", { href: address("mesh") }, "See the mesh");
    return empty(
      "good",
      [h("bdi", issued.joined), " has joined"],
      "It gets the vault and its history by itself. The code is used up.",
      h("div.buttons", issueButtons("Invite another"), see),
    );
  }
  const [title, text] = ENDINGS[issued?.state] ?? [
    "Add a member",
    "Install Loremesh on the other machine first. An invitation works once, for ten minutes.",
  ];
  const buttons = h("div.buttons", issueButtons("Create an invitation", "primary"));
  return empty(issued ? "history" : "invite", title, text, buttons);
}

function waiting(issued, addresses, hasMdns) {
  const start = `loremesh up --join ${issued.code}`;
  const direct = addresses.map((at) => command(`${start} --at ${at}`));
  // Without mDNS the other machine cannot find this one, so the address is not optional.
  const [first, ...others] = hasMdns || !direct.length ? [command(start), ...direct] : direct;
  const running = [
    "If its node is running already, type ",
    h("code", "join"),
    " in place of ",
    h("code", "up --join"),
    ".",
  ];
  return h(
    "section.card",
    { "data-key": issued.code },
    h(
      "header",
      h(
        "div",
        h("h2", "Run this on the other machine"),
        h("p.muted", "Whoever has the code can join, so pass it on privately."),
        issued.read_only && h("p.muted", "It will be a read-only member: it can change no note."),
      ),
    ),
    h(
      "div.padded.stack",
      first,
      h("p.muted", running),
      others.length > 0 && [h("h3", "From another network"), others],
    ),
    h(
      "footer",
      h("span.waiting.grow", "Waiting for it to join"),
      h("span.muted", expiry(issued)),
      cancelButton(issued),
    ),
  );
}

function stillOpen(invitations) {
  const row = (issued) =>
    h(
      "li",
      { "data-key": issued.code },
      h(
        "div.grow.spot",
        h("code", issued.code),
        h("span.muted", issued.read_only && "Read-only · ", expiry(issued)),
      ),
      cancelButton(issued),
    );
  return h(
    "section.card",
    { "data-key": "open" },
    h("header", h("h2", "Other codes that still work")),
    h("ul.rows", invitations.map(row)),
  );
}
