"""Obsidian's settings, through the command line and real nodes."""

from node.cli.main import main
from tests.support.nodes import NodeProcess, read, save, start_mesh, wait_for


def test_init_suggests_them_once(tmp_path, capsys):
    (tmp_path / "vault/.obsidian").mkdir(parents=True)
    for _ in range(2):
        assert main(["--home", str(tmp_path), "init"]) == 0
    assert capsys.readouterr().out.count("--obsidian-settings") == 1


def test_a_setting_goes_to_those_who_asked_and_is_not_for_agents(tmp_path, stack):
    desk, laptop = (NodeProcess(tmp_path, name, "--obsidian-settings") for name in ("a", "b"))
    (pi := NodeProcess(tmp_path, "pi")).vault.joinpath(".obsidian").mkdir(parents=True)
    start_mesh(stack, [desk, laptop, pi])
    hotkeys = ".obsidian/hotkeys.json"
    for text in (b"{}", b'{"editor:save-file": []}'):
        save(desk.vault / hotkeys, text)
        wait_for(lambda: read(laptop.vault / hotkeys) == text)  # noqa: B023
    desk.sync()
    assert read(pi.vault / hotkeys) is None
    assert [node.output.read_text().count("--obsidian-settings") for node in (desk, pi)] == [0, 1]
    refused = desk.run("tool", "lore_read", hotkeys, code=3)
    assert "starts with a dot" in refused.stdout + refused.stderr
    assert "hotkeys" not in laptop.run("tool", "lore_changes").stdout
    assert "save-file" in pi.run("show", hotkeys).stdout
