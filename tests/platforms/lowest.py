"""Prints the lowest version that pyproject.toml allows of each library, as pip's constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    if floor := re.match(r"([\w.-]+)>=([\d.]+)", requirement):
        print(f"{floor[1]}=={floor[2]}")
