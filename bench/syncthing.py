"""Installs, configures and runs Syncthing."""

import copy
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

from bench.cluster import Rival

VERSIONS = ("1.30.0", "2.0.15")
_INSTALLED = Path(__file__).parent.parent / ".venv" / "syncthing"
_STAYS_LOCAL = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": "0",
    "urAccepted": "-1",
    "crashReportingEnabled": "false",
    "autoUpgradeIntervalH": "0",
    "startBrowser": "false",
}


def find_program(version: str, given: Sequence[Path]) -> Path:
    """One of the given programs or folders if any are given, or else conda-forge's build."""
    for path in given:
        program = path / "syncthing" if path.is_dir() else path
        if f" v{version} " in subprocess.check_output([program, "--version"], text=True):
            return program
    if given:
        raise SystemExit(f"No --syncthing is version {version}. Give one, or choose --tools.")
    program = _INSTALLED / version / "bin" / "syncthing"
    if not program.exists():
        if not shutil.which("micromamba"):
            raise SystemExit("Install micromamba, or name Syncthing's programs with --syncthing.")
        create = ["micromamba", "create", "--yes", "--quiet", f"--prefix={_INSTALLED / version}"]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, f"syncthing={version}"], check=True, stdout=2)
    return program


class Syncthing(Rival):
    def __init__(self, stack: ExitStack, size: int, *, program: Path, tuned: bool) -> None:
        self._program, self.is_slow = program, not tuned
        super().__init__(stack, size)

    def pair(self) -> None:
        ids = []
        for number, host in enumerate(self.hosts):
            (self.folders[number] / ".stfolder").mkdir(parents=True)
            made = host.run(*self._command("generate", number), capture_output=True, text=True)
            ids.append(re.findall(r"(?:\w{7}-){7}\w{7}", made.stdout + made.stderr)[0])
        for number in range(len(self.hosts)):
            self._configure(number, ids)

    def start(self, number: int) -> None:
        options = ("--no-browser", "--no-upgrade", "--no-restart")
        self._launch(number, *self._command("serve", number), *options)

    def _command(self, verb: str, number: int) -> list[str]:
        home = self.folders[number].parent
        return ["env", f"HOME={home}", str(self._program), verb, f"--home={home / 'state'}"]

    def _configure(self, number: int, ids: list[str]) -> None:
        file = self.folders[number].parent / "state" / "config.xml"
        config = ElementTree.parse(file).getroot()
        for made in [*config.findall("folder"), *config.findall("device")]:
            config.remove(made)
        [options], [blank] = config.findall("options"), config.findall("defaults/folder")
        _set(options, **_STAYS_LOCAL, listenAddress="tcp://0.0.0.0:22000")
        folder = copy.deepcopy(blank)
        folder.attrib |= {"id": "vault", "path": str(self.folders[number])}
        for device, host in zip(ids, self.hosts, strict=True):
            known = ElementTree.SubElement(config, "device", id=device, compression="metadata")
            ElementTree.SubElement(known, "address").text = f"tcp://{host.address}:22000"
            if device != ids[number]:
                ElementTree.SubElement(folder, "device", id=device)
        if not self.is_slow:
            folder.attrib |= {"fsWatcherDelayS": "0.01", "fsWatcherTimeoutS": "0.01"}
            _set(options, setLowPriority="false")
            for delay in folder.findall("pullerDelayS"):  # version 1 has no such delay
                delay.text = "0"
        config.append(folder)
        ElementTree.ElementTree(config).write(file)


def _set(section: ElementTree.Element, **settings: str) -> None:
    for name, value in settings.items():
        [setting] = section.findall(name)
        setting.text = value
