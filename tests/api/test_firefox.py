"""The dashboard in Firefox."""

from tests.api.firefox import PROGRAM, firefox
from tests.support.needs import need
from tests.support.nodes import NodeProcess, save

TITLES = {
    "Findings": "Findings",
    "Conflicts": "Conflicts",
    "Activity": "Activity",
    "Invite": "Invite a machine",
    "Held": "Held files",
}


async def test_every_view_opens_and_a_file_is_shared_after_a_yes(tmp_path, stack):
    need(PROGRAM)
    stack.callback((node := NodeProcess(tmp_path, "desk")).launch().stop)
    async with firefox(tmp_path / "profile") as tab:
        await tab.goto(node.ready().call("dashboard")["url"])
        await tab.find(".live", "Live")
        save(node.vault / "SOUL.md", "a template\n")
        save(node.vault / "live.md", "new\n")
        await tab.find("main", "desk created live.md")
        for view, title in TITLES.items():
            await tab.click("#views a", view)
            await tab.find("h1", title)
        await tab.click("button", "Share anyway")
        await tab.click("dialog button", "Share it")
        await tab.find(".toast.good", "Released SOUL.md")
        await tab.click("#views a", "History")
        await tab.click("main a", "SOUL.md")
        await tab.find("main", "a template")
        assert tab.logged == []
