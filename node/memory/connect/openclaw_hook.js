// Written by `loremesh connect openclaw`. It turns OpenClaw's events into runs of the workspace's
// scripts, and acts only on the sessions of the agent whose workspace that is.
import { execFile } from "node:child_process";
import { realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const node = /* node */ {};
const TURNS = 40;
const TURN_CHARS = 2000;
const EVENTS = {
  "message:received": "UserPromptSubmit",
  "message:sent": "Stop",
  "session:compact:before": "PreCompact",
  "session:auto-reset": "SessionEnd",
  "command:new": "SessionEnd",
  "command:reset": "SessionEnd",
};

const agents = new Map(); // agent id -> whether it works in our workspace
const early = new Map(); // agent id -> a message that came before we could tell
const started = new Map(); // session key -> session id
const turns = [];

function run([command, ...args], input = "") {
  return new Promise((resolve) => {
    const options = { cwd: node.workspace, timeout: 10_000 };
    const child = execFile(command, args, options, (_error, output) => resolve(output));
    child.stdin?.on("error", () => {});
    child.stdin?.end(input);
  });
}

function script(name, event) {
  const input = { hook_event_name: event, transcript_path: node.transcript, cwd: node.workspace };
  return run([join(node.workspace, "bin", name)], JSON.stringify(input));
}

// OpenClaw's own transcripts share a database with its credentials, so the recap reads this one.
function remember(event) {
  const role = event.action === "sent" ? "assistant" : "user";
  const message = { role, content: String(event.context.content ?? "").slice(0, TURN_CHARS) };
  const turn = { type: role, cwd: node.workspace, timestamp: event.timestamp, message };
  turns.push(JSON.stringify(turn) + "\n");
  turns.splice(0, turns.length - TURNS);
  writeFileSync(`${node.transcript}.new`, turns.join(""), { mode: 0o600 });
  renameSync(`${node.transcript}.new`, node.transcript);
}

async function beginTurn({ context, sessionKey }) {
  const fresh = !started.has(sessionKey) || started.get(sessionKey) !== context.sessionId;
  started.set(sessionKey, context.sessionId);
  await script("auto-checkpoint", fresh ? "SessionStart" : "UserPromptSubmit");
  // Task titles are private, so groups, other senders and subagents are not handed them.
  if (fresh && /^agent:[^:]+:main$/.test(sessionKey)) {
    const content = await run(node.boot);
    const path = join(node.workspace, "BOOT.md");
    if (content) context.bootstrapFiles.push({ name: "BOOT.md", path, content, missing: false });
  }
}

export default async function handle(event) {
  const name = `${event.type}:${event.action}`;
  const agent = event.sessionKey?.split(":")[1];
  if (name === "gateway:shutdown") {
    if (started.size) await script("auto-checkpoint", "SessionEnd");
    return;
  }
  if (name === "agent:bootstrap") {
    agents.set(agent, realpathSync(event.context.workspaceDir) === node.workspace);
    if (agents.get(agent) && early.has(agent)) remember(early.get(agent));
    early.delete(agent);
    if (agents.get(agent)) await beginTurn(event);
    return;
  }
  if (name === "message:received" && !agents.has(agent)) early.set(agent, event);
  if (!agents.get(agent) || !EVENTS[name]) return;
  if (event.type === "message") remember(event);
  if (EVENTS[name] === "SessionEnd") started.delete(event.sessionKey);
  if (name !== "message:received") await script("session-recap", EVENTS[name]);
  await script("auto-checkpoint", EVENTS[name]);
}
