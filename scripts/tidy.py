#!/usr/bin/env python3
"""Runs clang-tidy on the given files, except those that passed before with the same inputs.

In a unity build each file is checked as part of the unit that includes it.
A unit's inputs are its compile command, the contents of all that it includes, the configuration
and clang-tidy's version. The checkout's path is not among them, so clones share the cache.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The compile commands are GCC's, and warnings are GCC's to give.
# The filter leaves out the #include lines that CMake has written.
LINES = [{"name": name, "lines": [[1, 1]]} for name in ("_c.c", "_cxx.cxx")] + [
    {"name": name} for name in (".c", ".h", ".cpp", ".hpp")]
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w", f"--line-filter={json.dumps(LINES)}"]
# This check looks only at the file that it is given.
ALIAS_CHECK = "--checks=-*,misc-unused-alias-decls"
ALIAS = re.compile(r"namespace \w+ =")
UNUSED_RESULT_SECONDS = 30 * 24 * 3600


@functools.cache
def describe(path: Path) -> str:
    content = path.read_bytes().replace(bytes(ROOT), b"")
    return f"{path} {hashlib.sha256(content).hexdigest()}"


def read_commands(database: Path) -> dict[Path, list[str]]:
    commands: dict[Path, list[str]] = {}
    for entry in json.loads(database.read_text()):
        commands.setdefault(Path(entry["file"]).resolve(), []).append(entry["command"])
    return commands


def flags_of(command: str) -> list[str]:
    """CMake writes them between the compiler and the output."""
    words = shlex.split(command)
    return words[1:words.index("-o")]


def members_of(unit: Path) -> set[Path]:
    if unit.parent.name != "Unity":
        return {unit}
    return {Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())}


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

    wanted = {file.resolve() for file in args.files}
    members = {unit: wanted & members_of(unit) for unit in commands}
    unbuilt = wanted.difference(*members.values())
    for source in sorted(unbuilt):
        print(f"{source}: no target builds this file", flush=True)

    def check(unit: Path) -> str:
        facts = [version, *TIDY, *commands[unit]]
        passed = cache / fingerprint(unit, facts, includes.get(unit, set()))
        if passed.exists():
            passed.touch()
            return "unchanged"
        runs = [[str(unit)]] + [[str(source), ALIAS_CHECK, "--", *flags_of(commands[unit][0])]
                                for source in members_of(unit) - {unit}
                                if ALIAS.search(source.read_text())]
        for run in runs:
            tidy = subprocess.run([*TIDY, "-p", args.build, *run], stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, text=True, errors="replace",
                                  check=False)
            if tidy.returncode != 0:
                print(f"clang-tidy rejects {run[0]}:\n{tidy.stdout}", flush=True)
                return "failed"
        print(f"clang-tidy: {unit.relative_to(ROOT)}", flush=True)
        if unit in includes:
            passed.touch()
        return "clean"

    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(check, sorted(unit for unit in commands if members[unit])))
    verdicts += ["failed"] * len(unbuilt)
    forget_unused(cache)
    tally = (f"{verdicts.count(kind)} {kind}" for kind in ("clean", "unchanged", "failed"))
    print("clang-tidy:", ", ".join(tally))
    return 1 if "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
