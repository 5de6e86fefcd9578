"""The agents that can be connected."""

from node.memory.connect import coding_agents as coding
from node.memory.connect import openclaw
from node.memory.connect.setup import Agent

AGENTS = {
    "openclaw": Agent(openclaw.locate, openclaw.setup),
    "claude-code": Agent(coding.locate_claude_code, coding.claude_code),
    "codex": Agent(
        coding.locate_codex, coding.codex, "Codex runs the hooks once you trust them in /hooks."
    ),
    "gemini": Agent(coding.locate_gemini, coding.gemini),
}
