"""Fuzz each parser with atheris. An input that breaks one is kept in found/, as a test."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["protocol", "node", "vault"]):
    from tests.fuzz import targets


def fuzz(name, seconds, corpus):
    """libFuzzer ends the process, so each target needs its own."""
    for number, example in enumerate(targets.examples(name)):
        Path(corpus, str(number)).write_bytes(example)
    targets.FOUND.mkdir(exist_ok=True)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={targets.FOUND / name}-"]
    options += ["-timeout=5", "-rss_limit_mb=1024", "-max_len=16384", "-verbosity=0"]
    atheris.Setup([name, *options, "-print_final_stats=1", corpus], partial(targets.attempt, name))
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(targets.TARGETS)}")
    parser.add_argument("--seconds", type=int, default=20, help="for each target")
    parser.add_argument("--corpus", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.corpus:
        fuzz(args.names[0], args.seconds, args.corpus)
    failed = False
    for name in args.names or targets.TARGETS:
        with tempfile.TemporaryDirectory() as corpus:
            options = [name, f"--seconds={args.seconds}", f"--corpus={corpus}"]
            command = [sys.executable, "-m", "tests.fuzz", *options]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        runs = done.stderr.partition("number_of_executed_units:")[2].split()[:1]
        print(f"{name}: {'FAILED' if done.returncode else 'ok'} after {''.join(runs)} inputs")
        if done.returncode:
            failed = True
            print(done.stdout[-3000:], done.stderr[-600:], sep="\n")
    sys.exit(failed)


main()
