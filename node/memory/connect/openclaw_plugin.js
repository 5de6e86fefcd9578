// Written by `loremesh connect openclaw`. It gives the owner's own chats the private tools and the
// briefing, and keeps their checkpoint and recap. Every other chat has only the MCP server, which
// offers nothing private, so nothing private is offered if this plugin does not load.
import { execFile } from "node:child_process";
import { readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const node = /* node */ {};
const PREFIX = "loremesh__";
const TURNS = 40;
const TURN_CHARS = 2000;
const REMEMBERED_RUNS = 1000;
// Words in a session's key. OpenClaw keeps MEMORY.md out of the first four kinds itself.
const NOT_PRIVATE = ["group", "channel", "subagent", "cron", "hook", "acp"];

// Whether a turn is one of the owner's own. Whatever is not known to be is not.
function isPrivate(config, { sessionKey = "", channel, senderId, senderIsOwner }) {
  const [kind, , ...words] = sessionKey.toLowerCase().split(":");
  if (kind !== "agent" || isNeverPrivate(words)) return false;
  if (words[0] === "main") {
    // Direct messages share the main session. If owners are named, other senders are guests.
    const isGuest = senderId && !senderIsOwner && config.commands?.ownerAllowFrom?.length;
    return !isGuest && !groupsShareMain(config);
  }
  const isDirect = words.includes("direct") || !channel || channel === "webchat";
  return isDirect && senderIsOwner === true;
}

function isNeverPrivate(words) {
  return words.some((word) => NOT_PRIVATE.includes(word));
}

function groupsShareMain(config) {
  const scopes = [config, ...(config.bindings ?? [])].map((entry) => entry.session?.groupScope);
  return scopes.includes("main");
}

// Whether another session wrote this turn's message, as a group can with sessions_send.
function isRelayed({ inputProvenance: origin }) {
  return origin?.kind === "inter_session" && !origin.sourceTool?.startsWith("subagent_");
}

// The owner's settings for the server hold for these tools too.
function isWanted(server, name) {
  const matches = (glob) =>
    new RegExp(`^${glob.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(name);
  const { include = [], exclude = [] } = server?.toolFilter ?? {};
  const isIncluded = !include.length || include.some(matches);
  return Boolean(server) && server.enabled !== false && isIncluded && !exclude.some(matches);
}

function isOurWorkspace(folder) {
  try {
    return realpathSync(folder) === node.workspace;
  } catch {
    return false; // it has not been made yet
  }
}

function run([command, ...args], input, cwd = node.workspace) {
  return new Promise((resolve) => {
    const env = { ...process.env, LOREMESH_AGENT: "openclaw" };
    const options = { cwd, env, timeout: 60_000, maxBuffer: 2 ** 26 };
    const child = execFile(command, args, options, (error, output, remarks) => {
      // Exit code 1 is a success with warnings.
      const failed = Boolean(error) && !(error.code === 1 && output);
      resolve({ failed, output, remarks: remarks || (failed ? error.message : "") });
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(input));
  });
}

function script(name, event) {
  const input = { hook_event_name: event, transcript_path: node.transcript };
  return run([join(node.workspace, "bin", name)], input);
}

// OpenClaw's own transcripts share a database with its credentials, so the recap reads this one.
function remember(role, text) {
  let turns = [];
  try {
    turns = readFileSync(node.transcript, "utf8").split("\n").filter(Boolean);
  } catch {} // this is the first
  turns.push(JSON.stringify({ message: { role, content: text.slice(0, TURN_CHARS) } }));
  writeFileSync(`${node.transcript}.new`, turns.slice(-TURNS).join("\n") + "\n", { mode: 0o600 });
  renameSync(`${node.transcript}.new`, node.transcript);
}

function lastAnswer(messages) {
  const last = messages.findLast(({ role }) => role === "assistant" || role === "user");
  const content = last?.role === "assistant" ? last.content : "";
  return typeof content === "string" ? content : content.map((block) => block.text ?? "").join("");
}

// OpenClaw loads a plugin more than once, and one run's events may reach different copies.
const state = (globalThis[Symbol.for("loremesh")] ??= {
  runs: new Map(), // run id -> "relayed", "recorded" (the owner spoke) or "checkpointed"
  calls: new Map(), // session and run id -> the last tool call that named its requester
  started: new Set(), // session ids
});

function note(runs, id, value) {
  runs.set(id, value);
  if (runs.size > REMEMBERED_RUNS) runs.delete(runs.keys().next().value);
}

// A call made through tool_call can lack its requester and session key. The outer call had them.
function withRequester(call) {
  const id = `${call.sessionId} ${call.runId}`;
  if (call.requester) note(state.calls, id, call);
  return state.calls.get(id) ?? call;
}

function register(api) {
  const settings = () => api.runtime.config.current();
  const folderOf = (agent) => api.runtime.agent.resolveAgentWorkspaceDir(settings(), agent);

  // This memory belongs to the agent that works in its workspace; if none does, to any.
  function ownsMemory(agent) {
    const agents = Object.keys(settings().agents?.entries ?? {});
    return isOurWorkspace(folderOf(agent)) || !agents.map(folderOf).some(isOurWorkspace);
  }

  function privateTools(turn) {
    const { messageChannel: channel, requesterSenderId: senderId } = turn;
    if (!isPrivate(settings(), { ...turn, channel, senderId }) || !ownsMemory(turn.agentId)) {
      return null;
    }
    // The folder tells Loremesh whether OpenClaw has loaded the workspace's files itself.
    const cwd = isOurWorkspace(folderOf(turn.agentId)) ? node.workspace : "/";
    const wanted = node.tools.filter(({ name }) => isWanted(settings().mcp?.servers?.loremesh, name));
    return wanted.map(({ name, description, parameters }) => ({
      name: PREFIX + name,
      label: name,
      description,
      parameters,
      async execute(_id, values) {
        const { failed, output, remarks } = await run([...node.tool, name], values ?? {}, cwd);
        if (failed) throw new Error(remarks.trim());
        const text = output + (remarks ? `Warning: ${remarks}` : "");
        return { content: [{ type: "text", text: text.trimEnd() }], details: {} };
      },
    }));
  }

  // Whether the session that is asked for is the caller's own, or never has the private tools.
  function isOpenTo(call, { sessionKey, sessionId = call.sessionId }) {
    if (sessionId !== call.sessionId) return false;
    const [kind, agent, ...words] = String(sessionKey).toLowerCase().split(":");
    if (kind === "current" || sessionKey === call.sessionKey) return true;
    return kind === "agent" && (isNeverPrivate(words) || !ownsMemory(agent));
  }

  // Closes the ways to private memory that lead through the owner's sessions.
  function guard({ toolName, params }, context) {
    const call = withRequester(context);
    const isRelay = state.runs.get(call.runId) === "relayed";
    if (privateNames.includes(toolName)) {
      const blockReason = "Private memory is not open to a message from another session.";
      return isRelay ? { block: true, blockReason } : undefined;
    }
    if (!isRelay && isPrivate(settings(), { ...call.requester, sessionKey: call.sessionKey })) return;
    // The owner's transcripts hold what the private tools gave, even without `includeTools`.
    if (toolName === "sessions_history" && !isOpenTo(call, params)) {
      return { block: true, blockReason: "That session may hold the owner's private memory." };
    }
    if (toolName === "sessions_list" && params.messageLimit) {
      return { params: { ...params, messageLimit: 0 } };
    }
    // Without `since`, this would mark the owner's news as read.
    if (toolName === `${PREFIX}lore_changes` && !params.since?.trim()) {
      return { params: { ...params, since: "7d" } };
    }
  }

  // This runs once the turn's tools are settled, so it follows both isPrivate and the tool policy.
  async function brief(event, turn) {
    if (isRelayed(turn) || !privateNames.some((name) => turn.toolAuthority?.allows(name))) return;
    const cwd = folderOf(turn.agentId);
    const name = state.started.has(turn.sessionId) ? "UserPromptSubmit" : "SessionStart";
    state.started.add(turn.sessionId);
    if (isOurWorkspace(cwd)) {
      const origin = turn.inputProvenance?.kind ?? "external_user";
      const ownerSpoke = turn.trigger === "user" && origin === "external_user";
      if (ownerSpoke && !state.runs.has(turn.runId)) {
        remember("user", event.currentUserMessage ?? event.prompt);
      }
      note(state.runs, turn.runId, ownerSpoke ? "recorded" : "checkpointed");
      await script("auto-checkpoint", name);
    }
    const { output } = await run(node.boot, { hook_event_name: name, cwd });
    // It goes before the message, for this turn only: the transcript does not keep it.
    return output ? { prependContext: `${output}=== End ===` } : undefined;
  }

  const privateNames = node.tools.map(({ name }) => PREFIX + name);
  api.registerTool(privateTools, { names: privateNames });
  api.on("before_prompt_build", (_event, turn) => {
    if (isRelayed(turn)) note(state.runs, turn.runId, "relayed");
  });
  api.on("before_prompt_build", brief, { requiresToolAuthority: true });
  api.on("before_tool_call", guard);
  api.on("after_tool_call", async (_event, { runId }) => {
    if (["recorded", "checkpointed"].includes(state.runs.get(runId))) {
      await script("auto-checkpoint", "PostToolUse");
    }
  });
  api.on("agent_end", async ({ messages }, { runId }) => {
    if (state.runs.get(runId) !== "recorded") return;
    remember("assistant", lastAnswer(messages));
    await script("session-recap", "Stop");
  });
  api.on("session_end", async ({ sessionId }) => {
    if (state.started.delete(sessionId)) await script("auto-checkpoint", "SessionEnd");
  });
}

export default { id: "loremesh", name: "Loremesh", register };
