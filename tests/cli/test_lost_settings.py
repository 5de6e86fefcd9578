"""A node whose config.toml is lost keeps its folders, whatever the command."""

import re
import shutil

import pytest

from node.cli.main import main
from node.config import load_config
from node.home import Home

LOSSES = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_text("\ufeff# mine\r\n"),
    "lines gone": lambda path: path.write_text(
        re.sub(r"(?m)^(name|vault|workspace) =.*", "", path.read_text())
    ),
}


def run(home, *words):
    return main(["--home", str(home.path), *map(str, words)])


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    folders = ("--vault", tmp_path / "Lore é", "--workspace", tmp_path / "my agent")
    assert run(home, "init", "--name", "desk", "--no-remote-repair", *folders) == 0
    return home


@pytest.mark.parametrize("has_copy", [True, False], ids=["with the copy", "format 1"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_folders_and_name_stay(home, tmp_path, capsys, loss, has_copy):
    before = load_config(home)
    LOSSES[loss](home.config)
    if not has_copy:
        home.last_config.unlink(missing_ok=True)
    assert run(home, "note", "still here") == run(home, "check") == run(home, "init") == 0
    assert "config.toml" in capsys.readouterr().err
    after = load_config(home)
    assert (after.name, after.vault, after.workspace) == ("desk", before.vault, before.workspace)
    assert after == before or not has_copy
    assert "Lore é" in home.config.read_text()
    assert list((tmp_path / "my agent/memory").glob("*-notes.md"))
    assert not (home.path / "vault").exists() and not (home.path / "workspace").exists()


def test_what_the_records_leave_open_is_asked(home, tmp_path, capsys):
    run(home, "init", "--workspace", tmp_path / "second")
    home.config.unlink()
    home.last_config.unlink()
    assert run(home, "init") == run(home, "note", "where?") == 3
    assert "loremesh init --workspace DIR" in capsys.readouterr().err
    assert run(home, "init", "--workspace", tmp_path / "second") == 0
    assert load_config(home).vault == str(tmp_path / "Lore é")


def test_a_moved_home_keeps_the_folders_inside_it(tmp_path):
    run(Home(tmp_path / "old"), "init")
    home = Home(shutil.move(tmp_path / "old", tmp_path / "new"))
    home.config.unlink()
    home.last_config.unlink()
    assert run(home, "init") == 0
    assert (load_config(home).vault, load_config(home).workspace) == ("vault", "workspace")
    assert not (tmp_path / "old").exists()
