import logging
from pathlib import Path

import pytest
from msgspec.structs import replace

from node.memory.upkeep.schedule import REPAIR_DELAY_SECONDS, Upkeep
from node.memory.write.writer import Writer
from protocol.repairs import Repair
from protocol.scoring import judge
from tests.memory.workspaces import (
    DAY,
    HOUR,
    LESSONS,
    MINUTE,
    NOW,
    PREDICTIONS,
    STATE,
    TASKS,
    TODAY,
    ago,
    day,
    prediction,
    state,
)
from tests.support.nodes import wait_for

SPEC = "MEMORY_SPEC.md"


@pytest.fixture
def upkeep(space):
    upkeep = Upkeep(space.home, space.config, patience=None)
    while upkeep.tick():
        pass
    return upkeep


def run(space, upkeep, seconds, step=3):
    for _ in range(0, seconds, step):
        space.now += step
        upkeep.tick()


def test_a_tick_tells_of_changes_and_of_nothing_else(space, upkeep):
    assert not upkeep.tick()
    (space.path / "bin/session-recap").chmod(0o644)
    assert upkeep.tick()
    assert [finding.rule for finding in upkeep.findings()] == ["recap-not-executable"]
    assert not upkeep.tick()
    space.write(PREDICTIONS, prediction(confidence="Sure"))
    assert upkeep.tick()


def test_a_fault_can_be_seen_and_is_then_repaired_and_logged(space, upkeep, caplog):
    caplog.set_level(logging.INFO)
    space.remove(TODAY, "memory/archive", ".tmp")
    run(space, upkeep, REPAIR_DELAY_SECONDS)
    assert space.rules() == {"today-missing", "archive-missing", "maintenance-never-ran"}
    run(space, upkeep, 3)
    assert space.rules() == set()
    assert "today-missing" in caplog.text
    assert "create-daily, create-archive" in caplog.text


def test_a_broken_workspace_is_repaired_only_on_request(space, upkeep):
    space.remove("bin", "memory", "MEMORY.md", "SOUL.md", LESSONS, STATE)
    run(space, upkeep, MINUTE)
    assert judge(upkeep.observe()).score < 50
    assert not (space.path / "memory").exists()
    assert upkeep.repair(list(Repair), "pi").done == [Repair.CREATE_DAILY, Repair.CREATE_ARCHIVE]
    assert not (space.path / TASKS).exists()


def test_a_workspace_that_is_gone_is_not_made_again(space, upkeep):
    space.remove("")
    run(space, upkeep, HOUR, step=10 * MINUTE)
    assert not space.path.exists()
    assert judge(upkeep.observe()).score < 50


def test_the_timers_keep_within_their_intervals(space, upkeep):
    space.remove(".tmp/session-recap.md")
    run(space, upkeep, 10 * MINUTE, step=10)
    assert "no readable transcript" in space.read(".tmp/session-recap.md")
    assert upkeep.last_maintenance() == NOW
    run(space, upkeep, 20 * MINUTE, step=10)
    assert NOW < upkeep.last_maintenance() <= NOW + 30 * MINUTE
    assert space.read(".tmp/maintenance-results") == "SCORE: 100\n"


def test_the_daily_file_rolls_at_midnight(space, upkeep):
    space.now = NOW + 12 * HOUR - 1
    upkeep.tick()
    assert not (space.path / f"memory/{day(-1)}.md").exists()
    space.now += 1
    assert upkeep.tick()
    assert space.rules() == set()


def test_one_tick_catches_up_after_a_long_sleep(space, upkeep):
    space.write(PREDICTIONS, prediction())
    space.write(STATE, state("active"))
    space.now += 40 * DAY
    assert upkeep.tick()
    assert space.rules() == {"memory-stale", "agents-stale", "lessons-stale"}
    assert (space.path / "memory/archive/2026-07-20.md").exists()
    assert upkeep.last_maintenance() == space.now


def test_a_state_whose_agent_has_gone_is_reset(space, upkeep):
    space.write(STATE, state("active", flush=ago(5 * HOUR)) + "status: active in prose\n")
    run(space, upkeep, REPAIR_DELAY_SECONDS + 3)
    assert space.read(STATE) == state("idle", flush=ago(5 * HOUR)) + "status: active in prose\n"


def test_a_newer_minor_spec_is_taken_once(space, upkeep):
    original, newer = upkeep.spec_text(), b"# Spec\nVersion: 1.1.0\n"
    assert upkeep.take_spec(newer, "pi")
    assert (upkeep.spec_text(), upkeep.observe().spec_version) == (newer, (1, 1, 0))
    assert Writer(space.home, space.path).backups.versions(SPEC)[0].size == len(original)
    space.write(SPEC, original)
    assert not Upkeep(space.home, space.config).take_spec(newer, "pi")
    assert upkeep.take_spec(b"Version: 1.2.0", "pi")


def test_a_spec_that_started_here_can_be_rolled_back_here(space, upkeep):
    space.write(SPEC, "Version: 1.1.0")
    offered = upkeep.spec_text()
    space.write(SPEC, "Version: 1.0.0")
    assert not upkeep.take_spec(offered, "pi")


@pytest.mark.parametrize(
    "text", ["2.5.0", "1.1.0", "1.2.9", "x", "1.3.0\n\0", "1.3.0" + " " * 2**20], ids=range(6)
)
def test_other_specs_are_not_taken(space, upkeep, text):
    space.write(SPEC, "Version: 1.2.0")
    assert not upkeep.take_spec(f"Version: {text}".encode(), "pi")
    assert space.read(SPEC) == "Version: 1.2.0"


def test_no_spec_is_taken_where_remote_repair_is_off(space):
    upkeep = Upkeep(space.home, replace(space.config, remote_repair=False))
    assert not upkeep.take_spec(b"Version: 1.1.0", "pi")


def test_a_symlink_does_not_offer_another_file_as_the_spec(space, upkeep):
    space.write("private.md", "Version: 1.1.0")
    space.remove(SPEC)
    (space.path / SPEC).symlink_to("private.md")
    assert upkeep.spec_text() is None


def test_long_maintenance_holds_up_neither_ticks_nor_checks(space):
    waiting = "for n in $(seq 1000); do [ -e go ] && break; sleep 0.01; done"
    space.write("bin/clawvault-local", f"#!/bin/sh\n{waiting}\n")
    (space.path / "bin/clawvault-local").chmod(0o755)
    space.now += HOUR
    upkeep = Upkeep(space.home, space.config, patience=0)
    upkeep.tick()
    space.remove("SOUL.md")
    assert upkeep.tick()
    assert upkeep.observe().soul.missing
    assert upkeep.last_maintenance() == NOW
    space.write("go", "")
    wait_for(lambda: upkeep.tick() and upkeep.last_maintenance() == NOW + HOUR)


@pytest.mark.parametrize("name", [TODAY, "MEMORY.md", "USER.md"])
def test_what_an_agent_writes_and_soon_overwrites_is_in_the_backups(space, upkeep, name):
    for text in ("first", "second thought"):
        space.write(name, text)
        run(space, upkeep, 3)
    versions = Writer(space.home, space.path).backups.versions(name)
    assert [Path(backup.path).read_text() for backup in versions[-2:]] == [
        "first",
        "second thought",
    ]
