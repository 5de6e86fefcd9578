// The first view: does anything need me, and how is each member?

import { eventRows, readEvents } from "./activity.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { memberCard, membersOf } from "./member.js";
import { address, empty, heading, icon, prose } from "./parts.js";
import { number, plural } from "./words.js";

const RECENT_EVENTS = 5;

export async function mesh(status) {
  const [health, events] = await Promise.all([read("health"), readEvents(RECENT_EVENTS)]);
  const { vault, peers, attention } = status;
  const members = membersOf(status);
  const invite = (style) =>
    h(`a.button.${style}`, { href: address("invite") }, icon("invite"), "Invite a machine");
  const online = 1 + peers.filter((peer) => peer.address || peer.relayed_by).length;
  const who = peers.length ? `${online} of ${members.length} members online` : "Only this node";
  const lead = `${who} · ${plural(vault.files, "file")} in the vault`;
  const alone =
    "Invite another machine, and the two will share a vault and check each other's memory.";
  return [
    heading(
      "Mesh",
      [lead, vault.pending > 0 && ` · ${number(vault.pending)} to sync`],
      peers.length > 0 && status.node.role === "writer" && invite("plain"),
    ),
    h(
      "div.notices",
      attention.length ? attention.map((text) => notice(text, members)) : calm(peers),
    ),
    h(
      "section.members",
      { "aria-label": "Members" },
      members.map((member) => memberCard(member, health)),
      !peers.length && empty("mesh", "No other members yet", alone, invite("primary")),
    ),
    h(
      "section.card",
      { "data-key": "recent" },
      h("header", h("h2", "Recent activity"), h("a", { href: address("activity") }, "See all")),
      events.length
        ? eventRows(events.slice(0, RECENT_EVENTS))
        : h("p.absent", "Save a note in the vault, and it shows here."),
    ),
  ];
}

function calm(peers) {
  const away = peers.filter((peer) => peer.state === "offline" && !peer.relayed_by).length;
  const later = away > 0 && ` ${plural(away, "offline member")} will catch up when back.`;
  return h("div.notice.good", icon("good"), h("span", "Nothing needs your attention.", later));
}

/** Where the node's sentence ends by pointing at a command, point at the view that does its job. */
function notice(text, members) {
  const [, words, verb, id] =
    text.match(/^(.*) See: loremesh (conflicts|held|check) ?(\w*)$/s) ?? [];
  const node = members.find((member) => member.id.startsWith(id))?.id;
  const href = verb === "check" ? address("findings", { node }) : address(verb);
  const link = verb && h("a", { href }, verb === "check" ? "See findings" : "Review");
  return h("div.notice.warn", icon("warn"), h("span", words ?? prose(text)), link);
}
