"""Compares what a build offers with the records. docs/interfaces.md says what is promised."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import c_abi
import command_lines
import configuration
import layouts
import outputs
from build import Build
from record import FOLDER, Facts, Record, parse

OBSERVERS: dict[str, Callable[[Build], Facts]] = {
    "c-abi": c_abi.observe,
    "command-lines": command_lines.observe,
    "configuration": configuration.observe,
    "events": lambda build: parse(build.output("rdsd-samples", "--events")),
    "layouts": layouts.observe,
    "outputs": outputs.observe,
    "samples": lambda build: parse(build.output("rdsd-samples", str(FOLDER / "samples.txt"))),
}


def holds(name: str, build: Build, may_add: bool) -> bool:
    record = Record(FOLDER / f"{name}.txt")
    try:
        found = OBSERVERS[name](build)
    except RuntimeError as error:
        print(f"BROKEN in {record.path.name}: {error}")
        return False
    breaks, additions = record.breaks(found), record.additions(found)
    for each in breaks:
        print(f"BROKEN in {record.path.name}: {each}")
    if breaks:
        print("Programs or other releases rely on that: see docs/interfaces.md.")
    elif additions and may_add:
        record.add(found)
        print(f"Added {len(additions)} to {record.path}")
    elif additions:
        command = f"cmake --build {build.folder} --target record-interfaces"
        print(f"To record what is new, run `{command}`: {'; '.join(additions)}")
    return not breaks and (may_add or not additions)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--compiler", required=True, help="a C compiler")
    parser.add_argument("--layouts", type=Path, required=True, help="the object of layouts.cpp")
    parser.add_argument("--record", action="store_true", help="add what is new to the records")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(OBSERVERS)}; by default all")
    given = parser.parse_args()
    # The path of a Unix socket is short, so TMPDIR may not do.
    with tempfile.TemporaryDirectory(prefix="rdsd-test-", dir="/tmp") as scratch:
        build = Build(given.build.resolve(), given.compiler, given.layouts, Path(scratch))
        verdicts = [holds(name, build, given.record) for name in given.names or OBSERVERS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
