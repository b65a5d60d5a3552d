#!/usr/bin/env python3
"""Runs clang-tidy on the given files, except those that passed before with the same inputs.

A file's inputs are its compile command, the contents of all that it includes, the configuration
and clang-tidy's version. The checkout's path is not among them, so clones share the cache.
"""

import argparse
import functools
import hashlib
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The compile commands are GCC's, and warnings are GCC's to give.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w"]
UNUSED_RESULT_SECONDS = 30 * 24 * 3600


@functools.cache
def describe(path: Path) -> str:
    return f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}"


def read_commands(database: Path) -> dict[Path, list[str]]:
    commands: dict[Path, list[str]] = {}
    for entry in json.loads(database.read_text()):
        commands.setdefault(Path(entry["file"]).resolve(), []).append(entry["command"])
    return commands


def scan_includes(database: Path, jobs: int) -> dict[Path, set[Path]]:
    """What each file reads. One that cannot be preprocessed is left out; clang-tidy says why."""
    scan = subprocess.run(
        ["clang-scan-deps-19", f"-compilation-database={database}", "-j", str(jobs),
         "-format=experimental-full"],
        stdout=subprocess.PIPE, check=False)
    includes: dict[Path, set[Path]] = {}
    for unit in json.loads(scan.stdout or "{}").get("translation-units", []):
        for command in unit["commands"]:
            read = includes.setdefault(Path(command["input-file"]).resolve(), set())
            read.update(map(Path, command["file-deps"]))
    return includes


def fingerprint(source: Path, facts: list[str], includes: set[Path]) -> str:
    settings = {folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)}
    files = includes | set(filter(Path.exists, settings))
    lines = (line.replace(str(ROOT), "") for line in [*facts, *map(describe, files)])
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def forget_unused(cache: Path) -> None:
    for result in cache.iterdir():
        if result.stat().st_mtime < time.time() - UNUSED_RESULT_SECONDS:
            result.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a configured build folder")
    parser.add_argument("--cache", type=Path, required=True, help="where to remember passes")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    cache: Path = args.cache
    cache.mkdir(parents=True, exist_ok=True)
    database = args.build / "compile_commands.json"
    commands = read_commands(database)
    includes = scan_includes(database, args.jobs)
    # The later lines of the version name this machine's processor.
    version = subprocess.check_output([TIDY[0], "--version"], text=True).splitlines()[0]

    def check(source: Path) -> str:
        if source not in commands:
            print(f"{source}: no target builds this file", flush=True)
            return "failed"
        facts = [version, *TIDY, *commands[source]]
        passed = cache / fingerprint(source, facts, includes.get(source, set()))
        if passed.exists():
            passed.touch()
            return "unchanged"
        tidy = subprocess.run([*TIDY, "-p", args.build, source], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
        if tidy.returncode != 0:
            print(f"clang-tidy rejects {source}:\n{tidy.stdout}", flush=True)
            return "failed"
        print(f"clang-tidy: {source.relative_to(ROOT)}", flush=True)
        if source in includes:
            passed.touch()
        return "clean"

    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(check, sorted(file.resolve() for file in args.files)))
    forget_unused(cache)
    tally = (f"{verdicts.count(kind)} {kind}" for kind in ("clean", "unchanged", "failed"))
    print("clang-tidy:", ", ".join(tally))
    return 1 if "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
