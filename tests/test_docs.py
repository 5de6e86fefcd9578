"""The docs say what the product does."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from node.cli.main import COMMANDS
from node.config import Config
from protocol import limits, workspace_limits
from tests.support.nodes import LOREMESH, wait_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def limit_rows(module):
    for name, meaning in re.findall(
        r"^(\w+) = .*  # (.*)", Path(module.__file__).read_text(), re.M
    ):
        value = getattr(module, name)
        sizes = {"GiB": limits.GIB, "MiB": limits.MIB, "KiB": limits.KIB, "bytes": 1}
        unit = name.rpartition("_")[2]
        if unit == "BYTES":
            shown = next(f"{value // size} {word}" for word, size in sizes.items() if value >= size)
        else:
            words = {"SECONDS": " s", "DAYS": " days", "CHARS": " characters"}
            shown = f"{value:,}{words.get(unit, '')}"
        yield f"| {meaning[0].upper()}{meaning[1:]} | {shown} |"


@pytest.mark.parametrize("module", [limits, workspace_limits])
def test_every_limit_is_listed(module):
    listed = (ROOT / "docs/limits.md").read_text().splitlines()
    assert [row for row in limit_rows(module) if row not in listed] == []


def test_every_command_and_setting_is_listed():
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in (*COMMANDS, *Config.__struct_fields__) if f"`{name}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text()


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    files = (path for top in ("node", "protocol", "vault") for path in (ROOT / top).rglob("*"))
    wanted = {str(p.relative_to(ROOT)) for p in files if p.is_file() and p.suffix != ".pyc"}
    assert wanted - set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()) == set()


def test_the_readmes_two_machine_set_up(lan, tmp_path, stack):
    hosts, code, printed = {"desk": lan.host(), "pi": lan.host()}, "", ""
    steps = re.findall(r"^(desk|pi)\$ (.*)", PAGES[0].read_text(), re.M)
    for machine, line in steps:
        (home := tmp_path / machine).mkdir(exist_ok=True)
        path = f"{Path(LOREMESH).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"env": os.environ | {"HOME": str(home), "PATH": path}, "text": True}
        line = re.sub(r"\w{5}(-\w{5}){4}", code, line)

        def shell(line, start=subprocess.run, machine=machine, options=options, **more):
            return start([*hosts[machine].prefix, "sh", "-c", line], **options, **more)

        if shlex.split(line)[:2] == ["loremesh", "up"]:
            node = stack.enter_context(shell(f"exec {line}", subprocess.Popen))
            stack.callback(node.terminate)
            ready = "connected" if "--join" in line else "this node"
            wait_for(lambda: ready in shell("loremesh status", capture_output=True).stdout)  # noqa: B023
        else:
            printed += shell(line, capture_output=True, check=True).stdout
            shell("loremesh sync", capture_output=True, check=True)  # a person types more slowly
            code = "".join(re.findall(r"--join (\S+)", printed)[-1:])
    assert all(text in printed for text in ("Ship on Friday", "pi scores 100", "connected"))
