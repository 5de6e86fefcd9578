"""Setting a node up, and how the commands fail."""

import json
import os
import pty
import signal
import socket
import subprocess
from datetime import datetime, timedelta

import pytest

from node.api.when import read_moment
from node.cli.main import COMMANDS, main
from protocol.errors import LoremeshError
from tests.support.needs import need
from tests.support.nodes import LOREMESH, NodeProcess, save, tree, wait_for


@pytest.fixture
def cli(tmp_path, capfd):
    def run(*words, code=0):
        assert main(["--home", str(tmp_path / "home"), *map(str, words)]) == code
        printed = capfd.readouterr()
        return printed.err if code == 3 else printed.out

    return run


def test_init_makes_a_private_home_a_perfect_workspace_and_an_empty_vault(cli, tmp_path):
    first = json.loads(cli("init", "--name", "desk", "--json"))
    home = tmp_path / "home"
    assert [path.stat().st_mode & 0o777 for path in (home, home / "node.key")] == [0o700, 0o600]
    assert "Version: 1.0.0" in (home / "workspace/MEMORY_SPEC.md").read_text()
    report = json.loads(cli("check", "--json"))
    assert (report["score"], report["findings"], tree(home / "vault")) == (100, [], {})
    assert json.loads(cli("init", "--json")) == first | {"added": []}


def test_a_dry_run_writes_nothing(cli, tmp_path):
    assert "SOUL.md" in cli("init", "--dry-run")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    "vault", ["w", "w/memory", "w/.learnings/x", "link", ".", "home", "home/memory"]
)
def test_a_vault_that_would_leak_is_refused(cli, tmp_path, vault):
    (tmp_path / "w").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "w")
    assert "vault" in cli(
        "init", "--workspace", tmp_path / "w", "--vault", tmp_path / vault, code=3
    )
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("vault", ["claw", "claw/workspace", "claw/workspace/memory"])
def test_an_openclaw_workspace_is_private_before_it_is_adopted(cli, tmp_path, monkeypatch, vault):
    save(tmp_path / "claw/workspace/USER.md", "private")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(tmp_path / "claw/workspace"))
    assert "private" in cli("init", "--vault", tmp_path / vault, code=3)
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(("typed", "adopted"), [(b" Y\n", True), (b"\n", False), (b"\x04", False)])
def test_a_terminal_is_offered_the_openclaw_workspace(tmp_path, monkeypatch, typed, adopted):
    save(tmp_path / "claw/USER.md", "private")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(tmp_path / "claw"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [LOREMESH, "--home", tmp_path / "home", "init", "--dry-run"]
    printed = subprocess.check_output(command, stdin=terminal, stderr=terminal, text=True)
    assert b"[y/N]" in os.read(keyboard, 4096)
    os.close(keyboard), os.close(terminal)
    assert (f"Workspace  {tmp_path / 'claw'}" in printed) == adopted


@pytest.mark.parametrize("option", ["--vault", "--workspace"])
def test_a_folder_that_cannot_be_used_is_named_and_not_remembered(cli, tmp_path, option):
    before = cli("init", "--json")
    (tmp_path / "file").touch()
    assert f"set up the {option[2:]}" in cli("init", option, tmp_path / "file/below", code=3)
    assert "empty" in cli("init", option, "", code=3)
    assert "~/Lore?" in cli("init", option, "~Lore", code=3)
    assert json.loads(cli("init", "--json")) == json.loads(before) | {"added": []}


@pytest.mark.parametrize("name", ["format", "memory/adopted.json", "store.git/folder.json"])
def test_a_damaged_record_is_named_and_the_advice_works(cli, tmp_path, name):
    cli("init")
    (damaged := tmp_path / "home" / name).write_bytes(b"\xff{")
    assert f"{damaged} is damaged. Delete it" in cli("init", code=3)
    damaged.unlink()
    cli("init")


@pytest.mark.parametrize(
    ("words", "code"), [("check --workspace .", 2), ("--help", 0), ("stauts", 3)]
)
def test_closed_streams_do_not_change_the_exit_code(tmp_path, words, code):
    reader, writer = os.pipe()
    os.close(reader)
    line = f"'{LOREMESH}' --home home {words}"
    for command in (line, f"{line} <&- >&- 2>&-"):
        done = subprocess.run(command, shell=True, cwd=tmp_path, stdout=writer, stderr=writer)
        assert done.returncode == code
    os.close(writer)


def test_bash_completes_commands_and_folders(cli, tmp_path):
    need("bash")
    (tmp_path / "Lore").mkdir()
    script = cli("completion", "bash")
    for words, expected in (("stat", "status"), ("up --vault Lo", "Lore")):
        press_tab = f"COMP_WORDS=(loremesh {words}); COMP_CWORD={len(words.split())}"
        command = ["bash", "-c", f"{script}\n{press_tab}; _shtab_loremesh; echo $COMPREPLY"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == expected


def test_a_running_node_tells_what_has_not_taken_effect(tmp_path):
    with NodeProcess(tmp_path, "desk") as desk:
        save(desk.vault / "SOUL.md", "private")
        assert "not synced: 1" in desk.run("sync").stderr
        assert "not UTF-8" in desk.run("log", "\udcff", code=3).stderr
        assert "restart the node" in desk.run("init", "--workspace", tmp_path / "w").stdout
        assert "Restart the node" in desk.status()["attention"][0]
        desk.home.config.write_text("prot = 1")
        assert "Did you mean 'port'?" in desk.status()["attention"][0]


def test_a_workspace_on_an_absent_disk_is_waited_for_and_not_made_anew(tmp_path):
    desk = NodeProcess(tmp_path, "desk", "--workspace", tmp_path / "disk/w")
    desk.run("init", *desk.options)
    (tmp_path / "disk").rename(tmp_path / "away")
    with desk:
        assert desk.status()["node"]["state"] == "quarantined"
        assert not (tmp_path / "disk").exists()
        (tmp_path / "away").rename(tmp_path / "disk")
        wait_for(lambda: desk.status()["node"]["state"] == "ok")
        desk.stop(signal.SIGHUP)
    assert "mount that" in desk.output.read_text()


def test_a_vault_may_sit_in_the_workspace(cli, tmp_path):
    cli("init", "--workspace", tmp_path / "w", "--vault", tmp_path / "w/lore")
    assert json.loads(cli("check", "--json"))["score"] == 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prot = 1", "'prot'. Did you mean 'port'?"),
        ('port = "high"', "$.port"),
        ("port = ", "line 2"),
        ('listen = "everywhere"', "'everywhere'"),
        ('peers = ["pi:http"]', "'pi:http' is not HOST:PORT"),
    ],
)
def test_a_mistake_in_the_config_is_named(cli, tmp_path, line, message):
    cli("init")
    (tmp_path / "home/config.toml").write_text(f'\ufeffname = "desk"\r\n{line}\r\n')
    assert message in cli("init", code=3)


def test_a_config_written_by_hand_needs_no_name(cli, tmp_path):
    save(tmp_path / "home/config.toml", "mdns = false\n")
    assert socket.gethostname().startswith(json.loads(cli("init", "--json"))["name"])


def test_names_are_utf8_in_any_locale(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    with NodeProcess(tmp_path, "desk", "--vault", tmp_path / "Café") as desk:
        save(tmp_path / "Café/ёж.md", "привет")
        desk.sync()
        assert desk.run("show", "ёж.md").stdout == "привет"


def test_a_home_from_a_newer_release_is_left_untouched(cli, tmp_path):
    cli("init")
    (tmp_path / "home/format").write_text("3\n")
    before = tree(tmp_path / "home")
    for command in ("init", "up", "check", "status"):
        assert "newer Loremesh" in cli(command, code=3)
    assert tree(tmp_path / "home") == before


def test_failures_exit_with_3_and_name_the_next_step(cli, tmp_path, monkeypatch):
    assert "Did you mean 'status'?" in cli("stauts", code=3)
    assert "--help" in cli("sync", "--timeout", "soon", code=3)
    assert "up" in cli("status", code=3)
    assert "code is wrong" in cli("up", "--join", "ABC", code=3)
    assert "name" in cli("init", "--name", "a\x1b[2Jb", code=3)
    assert "No such file" in cli("verify", tmp_path / "none.json", code=3)
    monkeypatch.setenv("PATH", "")
    assert "Install git" in cli("init", code=3)


def test_a_report_on_this_node_verifies_without_a_running_node(cli, tmp_path):
    cli("init", "--name", "desk")
    cli("check", "--output", saved := tmp_path / "report.json")
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    assert "Valid: desk" in cli("verify", saved)
    saved.write_bytes(saved.read_bytes().replace(b'"score": 100', b'"score": 99'))
    assert "not a valid report" in cli("verify", saved, code=3)


def test_help_has_every_command_and_each_has_an_example(cli, capfd):
    need("bash")
    overview, completion = cli("--help"), cli("completion", "bash")
    subprocess.run(["bash", "-n"], input=completion, text=True, check=True)
    assert cli("help") == overview
    assert cli("--version").startswith("loremesh 0.")
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert command in completion
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert f"loremesh {command}" in capfd.readouterr().out.partition("\n\n")[2], command


def test_one_process_per_home_and_a_taken_port(tmp_path):
    with NodeProcess(tmp_path, "desk") as desk, socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already running" in desk.run("up", code=3).stderr
        desk.run("init")
        other = NodeProcess(tmp_path, "other")
        refusal = other.run("up", *other.options, "--port", taken.getsockname()[1], code=3)
        assert "is taken" in refusal.stderr
    assert "not running" in desk.run("status", code=3).stderr


def test_the_same_join_may_be_given_at_every_start_but_another_is_refused(tmp_path):
    with NodeProcess(tmp_path, "desk") as desk:
        pi, codes = NodeProcess(tmp_path, "pi"), [desk.call("invite")["code"] for _ in range(2)]
        pi.options += ["--at", desk.address]
        for _ in range(2):
            assert list(pi.start("--join", codes[0]).states()) == ["desk"]
            pi.stop()
        assert "loremesh leave" in pi.run("up", *pi.options, "--join", codes[1], code=3).stderr


def test_the_demo_cleans_up_when_its_terminal_closes(tmp_path):
    with subprocess.Popen([LOREMESH, "demo"], env=os.environ | {"TMPDIR": str(tmp_path)}) as demo:
        wait_for(lambda: list(tmp_path.glob("*/desk/node.key")))
        demo.send_signal(signal.SIGHUP)
    assert (demo.returncode, list(tmp_path.glob("loremesh-demo-*"))) == (0, [])


def test_the_demo():
    done = subprocess.run(
        [LOREMESH, "demo"], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("connected") == 2
    assert "pi scores 100" in done.stdout
    assert "http://127.0.0.1:" in done.stdout


NOW = datetime(2026, 3, 4, 10, 30).astimezone()  # a Wednesday


@pytest.mark.parametrize(
    ("typed", "ago"),
    [
        *(
            (text, {"hours": 2})
            for text in ("2h", "2 hours ago", " 2H ", "120m", "1h 60min", "8:30")
        ),
        *(
            (text, {"hours": 20.5})
            for text in ("yesterday 14:00", "Yesterday at 2pm", "14:00", "2pm")
        ),
        *((text, {"hours": 20.5}) for text in ("2026-03-03 14:00", "Mar 3 14:00", "tue 14:00")),
        *((text, {"days": 7}) for text in ("7d", "a week ago", "last wednesday 10:30")),
        *((text, {"hours": 10.5}) for text in ("today", "2026-03-04", "20260304")),
        ("90s", {"seconds": 90}),
        ("now", {}),
    ],
)
def test_times_as_people_type_them(typed, ago):
    assert read_moment(typed, NOW) == (NOW - timedelta(**ago)).timestamp()


@pytest.mark.parametrize("commit", ["3F9c2ab", "1234567", "12d34d", "12345d", "1a2d3d4"])
def test_a_commit_is_not_taken_for_a_time(commit):
    assert read_moment(commit, NOW) == commit.lower()


@pytest.mark.parametrize(
    ("typed", "cause"), [("03/04/2026", "ambiguous"), ("soon", "not a commit"), ("", "not")]
)
def test_an_unclear_time_is_refused(typed, cause):
    with pytest.raises(LoremeshError, match=cause):
        read_moment(typed, NOW)
