"""Export and import. age takes a second by design, so only one test goes through it."""

import io
import json
import os
import tarfile
from datetime import date, timedelta

import pytest

from node.cli.main import main
from node.memory import transfer
from node.memory.upkeep.maintain import maintain
from node.memory.workspace import adoption
from node.memory.write.losses import Losses
from node.memory.write.sealed import Member, pack, unpack
from node.memory.write.writer import Writer
from protocol.errors import LoremeshError
from tests.agent.client import new_node
from tests.support.nodes import save


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def writer_of(home):
    return Writer(home, home.path / "workspace")


@pytest.fixture
def backups(capsys, monkeypatch):
    def run(home, *words, secret="correct horse", code=0):
        monkeypatch.setenv("LOREMESH_PASSPHRASE", secret)
        assert main(["--home", str(home.path), "backups", *map(str, words)]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run


def test_an_agent_comes_back_on_a_new_machine(backups, tmp_path):
    dead, new = new_node(tmp_path / "dead"), new_node(tmp_path / "new")
    old_workspace, workspace = dead.path / "workspace", new.path / "workspace"
    kept = {"USER.md": "Likes axolotls\r\n", "knowledge/é.md": "a", "skills/run.sh": "true"}
    for name, text in {**kept, "node_modules/a.md": "", ".git/config": ""}.items():
        save(old_workspace / name, text)
    (old_workspace / "skills/run.sh").chmod(0o755)
    os.utime(old_workspace / "USER.md", (10**9, 10**9))
    (old_workspace / "BOOTSTRAP.md").unlink()
    save(workspace / "USER.md", "written since")
    save(workspace / "memory/new.md", "only here")
    export = tmp_path / "desk.age"
    backups(dead, "--export", export)
    assert b"axolotl" not in export.read_bytes() and export.stat().st_mode & 0o077 == 0

    before = files(workspace)
    assert "--yes" in backups(new, "--import", export, code=3)
    assert "passphrase is wrong" in backups(new, "--import", export, "--yes", secret="no", code=3)
    for damaged in (export.read_bytes()[:-1], export.read_bytes()[:40], b""):
        (tmp_path / "bad.age").write_bytes(damaged)
        assert "damaged" in backups(new, "--import", tmp_path / "bad.age", "--yes", code=3)
    assert files(workspace) == before

    assert "USER.md" in backups(new, "--import", export, "--yes", "--json")["replaced"]
    after = files(workspace)
    assert {name: after[name].decode() for name in kept} == kept
    assert after.keys() - before.keys() == {"knowledge/é.md", "skills/run.sh"}
    assert before.keys() - after.keys() == {"BOOTSTRAP.md"}
    assert after["bin/auto-checkpoint"] == before["bin/auto-checkpoint"]
    assert os.access(workspace / "skills/run.sh", os.X_OK)
    assert (workspace / "USER.md").stat().st_mtime == 10**9
    backups(new, "USER.md", "--restore")
    assert (workspace / "USER.md").read_text() == "written since"


def test_where_an_export_is_refused(backups, tmp_path):
    home = new_node(tmp_path / "home")
    (tmp_path / "link").symlink_to(home.path / "vault")
    (tmp_path / "file-link").symlink_to(home.path / "vault/a.age")
    for path in (home.path / "vault/a.age", tmp_path / "link/a.age", tmp_path / "file-link"):
        assert "in the vault" in backups(home, "--export", path, code=3)
    for path in (home.path / "workspace/SOUL.md", tmp_path):
        assert "not an earlier export" in backups(home, "--export", path, code=3)
    assert "LOREMESH_PASSPHRASE" in backups(home, "--export", tmp_path / "a", secret="", code=3)
    assert not os.listdir(home.path / "vault") and not (tmp_path / "a").exists()


def test_what_an_export_takes_and_what_it_names(tmp_path, monkeypatch):
    writer = writer_of(new_node(tmp_path / "home"))
    workspace = writer.workspace
    save(tmp_path / "out/SELF.md", "kept elsewhere")
    (workspace / "SELF.md").unlink(missing_ok=True)
    (workspace / "SELF.md").symlink_to(tmp_path / "out/SELF.md")
    (workspace / "knowledge").symlink_to(tmp_path / "out")
    (workspace / "CLAUDE.md").symlink_to("AGENTS.md")
    os.mkfifo(workspace / "pipe")
    for name in ("Lore/a.md", "last.age", "big.md", "big.bin"):
        save(workspace / name, "x" * 60_000)
    monkeypatch.setattr(transfer, "EXPORT_BYTES", 100_000)
    members, left_out = transfer.collect(writer, workspace / "Lore", workspace / "last.age")
    taken = {member.name: member.data for member in members}
    assert taken["SELF.md"] == b"kept elsewhere" and "big.md" in taken
    assert left_out.keys() == {"knowledge", "pipe", "big.bin"}
    assert taken.keys().isdisjoint({"Lore/a.md", "last.age", *left_out})


def test_an_import_writes_only_inside_the_workspace_and_outside_the_vault(tmp_path):
    writer = writer_of(new_node(tmp_path / "home"))
    workspace, outside = writer.workspace, tmp_path / "outside"
    outside.mkdir()

    def plan(*names):
        members = unpack(pack(Member(name, b"x", 0o644, 0) for name in names))
        return transfer.plan_import(members, writer, workspace / "Lore")

    for name in ("../a.md", f"{outside}/a.md", "memory/../../a.md", ".git/hooks/post-commit"):
        with pytest.raises(LoremeshError, match="which no export does"):
            plan("fine.md", name)
    (workspace / "link").symlink_to(outside)
    (workspace / "link.md").symlink_to(outside / "a.md")
    blocked = {"link/a.md", "link.md", "Lore/a.md", "memory", "SOUL.md/a.md", "x" * 300}
    planned = plan("fine.md", *blocked)
    transfer.carry_out(planned, writer)
    assert planned.left_out.keys() == blocked and (workspace / "fine.md").exists()
    assert not os.listdir(outside) and not (workspace / "Lore").exists()


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_an_archive_with_a_link_is_refused(kind):
    packed, entry = io.BytesIO(), tarfile.TarInfo("a.md")
    entry.type, entry.linkname = kind, "../b.md"
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(entry)
    with pytest.raises(LoremeshError, match="not a plain file"):
        unpack(packed.getvalue())


def test_daily_files_that_were_not_to_be_archived_still_are_not(tmp_path):
    dead, new = (writer_of(new_node(tmp_path / name)) for name in ("dead", "new"))
    stays, goes = (f"{date.today() - timedelta(days)}.md" for days in (100, 101))
    for name in (stays, goes):
        save(dead.workspace / "memory" / name, f"# {name[:-3]}\n")
    adoption.set_unmoved(dead.home, dead.workspace, {stays})
    members, _ = transfer.collect(dead, tmp_path / "vault", tmp_path / "a.age")
    plan = transfer.plan_import(unpack(pack(members)), new, tmp_path / "vault")
    transfer.carry_out(plan, new)
    maintain(new.home, new.workspace)
    assert {stays, goes} & set(os.listdir(new.workspace / "memory")) == {stays}


def test_claude_codes_own_memory_goes_back_to_its_folders(tmp_path, monkeypatch):
    dead, new = (writer_of(new_node(tmp_path / name)) for name in ("dead", "new"))
    own = {"projects/-src-app/memory/pets.md": b"an axolotl", "agent-memory/a/MEMORY.md": b"tidy"}

    def connect(writer, folder):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))
        assert main(["--home", str(writer.home.path), "connect", "claude-code"]) == 0

    for name, data in {**own, "projects/-src-app/talk.jsonl": b"{}"}.items():
        save(tmp_path / "old" / name, data)
    connect(dead, tmp_path / "old")
    members, _ = transfer.collect(dead, tmp_path / "vault", tmp_path / "a.age")
    left_out = transfer.plan_import(members, new, tmp_path / "vault").left_out
    assert sorted(left_out) == sorted(f"@claude-code/{name}" for name in own)
    assert all("connect claude-code" in reason for reason in left_out.values())

    connect(new, claude := tmp_path / "claude")
    save(claude / "agent-memory/a/MEMORY.md", "written since")
    before, stray = files(claude), Member("@claude-code/settings.json", b"{}", 0o600, 0)
    plan = transfer.plan_import([*members, stray], new, tmp_path / "vault")
    transfer.carry_out(plan, new)
    assert (files(claude), list(plan.left_out)) == (before | own, [stray.name])
    assert new.backups.versions("@claude-code/agent-memory/a/MEMORY.md")[0].size == 13


def test_what_an_import_replaces_is_not_lost_memory(tmp_path):
    new = writer_of(new_node(tmp_path))
    save(new.workspace / "MEMORY.md", "- a b c d e f g h i j k l m n o p\n")
    members = [Member("MEMORY.md", b"- Likes axolotls\n", 0o600, 0)]
    transfer.carry_out(transfer.plan_import(members, new, tmp_path / "vault"), new)
    assert Losses(new.home, new.workspace).find() == {}
