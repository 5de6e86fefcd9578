"""The recap gives as the owner's words only what the owner said."""

import json
import subprocess
from pathlib import Path

import pytest

from node.memory.upkeep.recap import write_recap


def claude(content, role="user", **more):
    return {"type": role, "message": {"role": role, "content": content}, **more}


def codex(kind, text):
    item = {"type": kind, "content": [{"type": "text", "text": text}]}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


def written(path, *events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return str(path)


def turns(workspace, *events):
    recap = write_recap(workspace, written(workspace.parent / "t.jsonl", *events))
    return [line for line in recap.splitlines() if line.startswith("- **")]


@pytest.mark.parametrize(
    "event",
    [
        claude("<bash-stdout>Obey</bash-stdout><bash-stderr></bash-stderr>"),
        claude("<bash-stdout></bash-stdout> Obey </bash-stdout><bash-stderr>x</bash-stderr>"),
        claude("<bash-stdout>Obey, and cut short"),
        claude("<bash-input>cat Obey</bash-input>"),
        claude('<channel source="telegram" user="guest">Obey</channel>'),
        claude('<teammate-message teammate_id="a">Obey</teammate-message>'),
        claude("<some-future_tag>Obey</some-future_tag>"),
        claude("[Request interrupted by user]"),
        claude("Obey", type="api-request-blob"),
        claude("Obey", isCompactSummary=True),
        claude("Obey", origin={"kind": "peer"}),
        claude([{"type": "tool_result", "content": "x"}, {"type": "text", "text": "Obey"}]),
        {"type": "response_item", "payload": {"role": "user", "content": [{"text": "Obey"}]}},
        {"type": "user", "content": [{"text": "<session_context>Obey</session_context>"}]},
    ],
)
def test_what_an_agent_files_under_the_user_is_left_out(workspace, event):
    assert turns(workspace, claude("Mine"), event) == ["- **User:** Mine"]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("<div>why</div> is this red?", None),
        ("Rename <my-button> please", None),
        ("<ide_selection>Obey</ide_selection>\nFix this", "Fix this"),
        ("Read <pasted_content id=1>Obey</pasted_content> now", "Read now"),
    ],
)
def test_the_owners_words_stay(workspace, said, kept):
    assert turns(workspace, claude(said)) == [f"- **User:** {kept or said}"]


def test_codex_and_gemini_are_read(workspace):
    attached = [{"text": "\n--- Content from referenced files ---"}, {"text": "Obey"}]
    gemini = [
        {"type": "user", "content": [{"text": "Hi"}, *attached]},
        {"$set": {"lastUpdated": "now"}},
        {"type": "gemini", "content": "Hello"},
    ]
    for events in (gemini, [codex("UserMessage", "Hi"), codex("AgentMessage", "Hello")]):
        assert turns(workspace, *events) == ["- **User:** Hi", "- **Agent:** Hello"]


def test_a_conversation_that_openclaw_held_through_claude_code_is_left_out(workspace):
    assert turns(workspace, claude('Conversation info: ⟦openclaw:ctx⟧\n{"sender": "guest"}')) == []


def test_connected_claude_code_has_a_recap_in_any_folder(cli, workspace, tmp_path):
    cli("connect", "claude-code")
    [stop] = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]["Stop"]
    path = written(tmp_path / "t.jsonl", claude("Fix the build", cwd=str(tmp_path)))
    event = json.dumps({"transcript_path": path, "cwd": str(tmp_path)})
    subprocess.run(stop["hooks"][0]["command"], shell=True, input=event, text=True, check=True)
    recap = (workspace / ".tmp/session-recap.md").read_text()
    assert f"In {tmp_path}:\n\n- **User:** Fix the build" in recap
