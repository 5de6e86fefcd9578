"""Runs `loremesh` with one safeguard taken out, which the first argument names."""

import sys
from unittest.mock import patch


def _last_write_wins(*words):
    from vault.merge import Unmergeable

    raise Unmergeable


SAFEGUARDS = {
    "screening": ("vault.capture.privacy.Privacy.hold", lambda *words, **options: None),
    "late-writes": ("vault.capture.late_writes.LateWrites._look", lambda *words: None),
    "merge": ("vault.merge.notes.merge", _last_write_wins),
}

if __name__ == "__main__":
    from node.cli.main import main

    with patch(*SAFEGUARDS[sys.argv[1]]):
        sys.exit(main(sys.argv[2:]))
