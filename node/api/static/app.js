// Signs in, chooses the view, and keeps it up to date.

import { dismissFailure } from "./actions.js";
import { activity } from "./activity.js";
import {
  SignedOut,
  Unreachable,
  call,
  checkContact,
  forget,
  openEvents,
  read,
  signIn,
} from "./api.js";
import { conflicts } from "./conflicts.js";
import { fill, h } from "./dom.js";
import { findings } from "./findings.js";
import { held } from "./held.js";
import { pastVersions } from "./history.js";
import { invite } from "./invite.js";
import { mesh } from "./mesh.js";
import { address, command, empty, icon } from "./parts.js";
import { capital, number } from "./words.js";

const VIEWS = new Map(
  Object.entries({ mesh, findings, conflicts, held, history: pastVersions, activity, invite }),
);
// Holds, progress and the workspace's lines change without an event, so the page also asks.
const POLL_MS = 2000;
const STALE_MS = 15000;
const EVENT_GAP_MS = 200;
const main = document.getElementById("view");

let socket, lastVault, drawnView, eventTimer;
let isDrawing = false;
let isDue = false;

/** One drawing at a time; whatever comes meanwhile is folded into one more. */
async function draw() {
  isDue = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isDue) {
    isDue = false;
    await drawOnce().catch(drawFailure);
  }
  isDrawing = false;
}

async function drawOnce() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token !== undefined) {
    history.replaceState(null, "", address("mesh"));
    await signIn(token);
  }
  const status = await call("status");
  listen();
  const vault = JSON.stringify(status.vault);
  if (vault !== lastVault) forget();
  lastVault = vault;
  const [, asked, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const name = VIEWS.has(asked) ? asked : "mesh";
  const [content] = await Promise.all([
    VIEWS.get(name)(status, new URLSearchParams(query)),
    drawSidebar(name, status),
  ]);
  show(name, content);
}

function show(name, content) {
  const hadFocus = main.contains(document.activeElement);
  fill(main, h("div.stack", { "data-key": name }, content));
  if (drawnView && drawnView !== name) {
    scrollTo(0, 0);
    if (name !== "unreachable") dismissFailure();
  }
  if (hadFocus && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
  drawnView = name;
}

async function drawSidebar(current, { node, vault, attention }) {
  const own = (await read("health")).members[node.id];
  const counts = { findings: own?.findings.length, conflicts: vault.conflicts, held: vault.held };
  const link = (name) =>
    h(
      "a",
      { href: address(name), "aria-current": name === current && "page" },
      icon(name),
      h("span.grow", capital(name)),
      counts[name] > 0 && h("span.count.warn", number(counts[name])),
    );
  fill(document.getElementById("views"), [...VIEWS.keys()].map(link));
  const isLive = socket.readyState === WebSocket.OPEN;
  fill(
    document.getElementById("link"),
    h("b", h("bdi", node.label)),
    h(`span.live.${isLive ? "good" : "quiet"}`, isLive ? "Live" : "Connecting"),
  );
  document.title = `${attention.length ? `(${attention.length}) ` : ""}${node.label} · Loremesh`;
}

function drawFailure(error) {
  forget();
  if (!(error instanceof SignedOut || error instanceof Unreachable)) {
    const back = h("a.button", { href: address("mesh") }, "Back to the mesh");
    return show("failure", empty("warn", "This cannot be shown", error.message, back));
  }
  for (const id of ["views", "link"]) fill(document.getElementById(id));
  document.title = "Loremesh";
  if (error instanceof SignedOut) {
    const text = "A sign-in lasts until the node restarts. Run this on the node's machine:";
    const step = command("loremesh dashboard");
    return show("signed-out", empty("held", "Sign in from a terminal", text, step));
  }
  const text =
    "It has stopped or is suspended, or the tunnel to it is closed. This page keeps trying. " +
    "To start it, run this on its machine:";
  show("unreachable", empty("warn", "The node is not answering", text, command("loremesh up")));
}

function refresh() {
  forget();
  if (!document.hidden) draw();
}

function poll() {
  if (document.hidden) return;
  if (isDrawing) checkContact();
  draw();
}

function listen() {
  if (socket?.readyState <= WebSocket.OPEN) return;
  socket = openEvents();
  socket.onopen = ({ target }) => {
    target.onclose = refresh; // only now, or a socket that cannot open would be tried without pause
    refresh();
  };
  // The first event is drawn at once, and a burst only a few times a second.
  let isWaiting = false;
  function heard() {
    isWaiting = Boolean(eventTimer);
    if (isWaiting) return;
    refresh();
    eventTimer = setTimeout(() => {
      eventTimer = null;
      if (isWaiting) heard();
    }, EVENT_GAP_MS);
  }
  socket.onmessage = heard;
}

document.getElementById("skip").onclick = () => main.focus();
document.onvisibilitychange = refresh;
addEventListener("hashchange", dismissFailure);
addEventListener("hashchange", draw);
addEventListener("redraw", draw);
setInterval(poll, POLL_MS);
setInterval(forget, STALE_MS);
draw();
