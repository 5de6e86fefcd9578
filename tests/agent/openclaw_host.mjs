// Plays OpenClaw's part for the plugin: it takes turns as JSON, and prints what each was given.
// The fields and the order of events are those of a gateway of OpenClaw 2026.9.
const [, , file, given] = process.argv;
const { config, folders, turns } = JSON.parse(given);
const hooks = [];
let factory;
(await import(file)).default.register({
  runtime: {
    config: { current: () => config },
    agent: { resolveAgentWorkspaceDir: (_config, agent) => folders[agent] },
  },
  registerTool: (tools) => (factory = tools),
  on: (name, handler) => hooks.push([name, handler]),
});

async function emit(wanted, event, context) {
  let result = {};
  for (const [name, handler] of hooks) {
    if (name === wanted) result = { ...result, ...(await handler(event, context)) };
  }
  return result;
}

const results = [];
for (const { key, channel, sender, owner, origin, prompt, calls = [] } of turns) {
  const run = { sessionKey: key, sessionId: key, agentId: key.split(":")[1], runId: results.length };
  const from = { messageChannel: channel, requesterSenderId: sender, senderIsOwner: owner };
  const tools = factory({ ...run, ...from }) ?? [];
  const find = (name) => tools.find((tool) => tool.name === name);
  const result = { tools: tools.map(({ name }) => name), replies: [] };
  results.push(result);
  if (!prompt) continue;
  const turn = { ...run, trigger: "user", inputProvenance: origin, toolAuthority: { allows: find } };
  result.briefing = (await emit("before_prompt_build", { prompt }, turn)).prependContext ?? "";
  for (const [toolName, params] of calls) {
    const requester = { channel, senderId: sender, senderIsOwner: owner };
    await emit("before_tool_call", { toolName: "tool_call", params: {} }, { ...run, requester });
    // What tool_call passes on has no requester, and a direct message has its sender's key.
    const sessionKey = key.replace(/main$/, `${channel}:default:direct:${sender}`);
    const verdict = await emit("before_tool_call", { toolName, params }, { ...run, sessionKey });
    const tool = verdict.block ? null : find(toolName);
    const reply = tool?.execute("id", params).then(({ content }) => content[0].text, String);
    result.replies.push((await reply) ?? verdict);
  }
  const answer = { role: "assistant", content: [{ type: "text", text: `Answer to ${prompt}` }] };
  await emit("agent_end", { messages: [{ role: "user" }, answer, { role: "custom" }] }, turn);
}
console.log(JSON.stringify(results));
