// Inviting a machine.

import { action } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { address, command, empty, heading } from "./parts.js";
import { now, plural } from "./words.js";

let invitation = null;

export function invite(status) {
  if (status.node.role === "read-only") {
    const text = "Invite from a member that can write.";
    return [heading("Invite a machine"), empty("invite", "This node is read-only", text)];
  }
  async function issue(readOnly) {
    const known = status.peers.map((peer) => peer.id);
    const { code, seconds, addresses } = await call("invite", { read_only: readOnly });
    invitation = { code, addresses, known, readOnly, ends: now() + seconds };
  }
  const button = (label, style) => [
    action("Invite read-only", "for one machine", () => issue(true)),
    action(label, "for one machine", () => issue(false), { style }),
  ];
  return [
    heading(
      "Invite a machine",
      "It will share the vault. Its agent's private memory stays its own.",
    ),
    step(status, button),
  ];
}

function step(status, button) {
  if (!invitation) {
    const text =
      "Install Loremesh on the other machine first. An invitation works once, for ten minutes.";
    const buttons = h("div.buttons", button("Create an invitation", "primary"));
    return empty("invite", "Add a member", text, buttons);
  }
  const { code, addresses, known, readOnly, ends } = invitation;
  const joined = status.peers.find((peer) => !known.includes(peer.id));
  if (joined) {
    const buttons = h(
      "div.buttons",
      button("Invite another"),
      h("a.button.primary", { href: address("mesh") }, "See the mesh"),
    );
    return empty(
      "good",
      [h("bdi", joined.label), " has joined"],
      "It gets the vault and its history by itself.",
      buttons,
    );
  }
  if (now() >= ends) {
    return empty(
      "history",
      "The invitation has expired",
      "No machine has joined.",
      h("div.buttons", button("Create an invitation", "primary")),
    );
  }
  const start = `loremesh up --join ${code}`;
  const direct = addresses.map((at) => command(`${start} --at ${at}`));
  // Without mDNS the other machine cannot find this one, so the address is not optional.
  const [first, ...others] =
    status.node.mdns || !direct.length ? [command(start), ...direct] : direct;
  const running = [
    "If its node is running already, type ",
    h("code", "join"),
    " in place of ",
    h("code", "up --join"),
    ".",
  ];
  return h(
    "section.card",
    { "data-key": code },
    h(
      "header",
      h(
        "div",
        h("h2", "Run this on the other machine"),
        h("p.muted", "Whoever has the code can join, so pass it on privately."),
        readOnly && h("p.muted", "It will be a read-only member: it can change no note."),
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
      h("span.waiting", "Waiting for it to join"),
      h("span.muted", `Expires in ${plural(Math.ceil((ends - now()) / 60), "minute")}`),
    ),
  );
}
