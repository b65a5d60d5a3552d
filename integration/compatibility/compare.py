#!/usr/bin/env python3
"""Compares the conformance program's output on Linux with its output under the shim.

They must differ in exactly the observations that a Markdown page lists, and in the way that it says.
A row of the list starts with three cells in backticks: the observation, Linux's result and rdsd's.
"""

import argparse
import re
import sys
from pathlib import Path

ROW = re.compile(r"\| `([a-z-]+: [^`]+)` \| `([^`]+)` \| `([^`]+)` \|")
MISSING = "(not printed)"


def read_observations(path: Path) -> dict[str, str]:
    seen: dict[str, str] = {}
    for line in path.read_text().splitlines():
        what, separator, result = line.partition(" = ")
        if not separator or what in seen:
            sys.exit(f"{path}: this line is no observation, or repeats one: {line}")
        seen[what] = result
    if not seen:
        sys.exit(f"{path}: there are no observations")
    return seen


def read_list(page: Path) -> dict[str, tuple[str, str]]:
    rows = (ROW.match(line) for line in page.read_text().splitlines())
    return {row[1]: (row[2], row[3]) for row in rows if row}


def complaints(
    linux: dict[str, str], shim: dict[str, str], listed: dict[str, tuple[str, str]]
) -> list[str]:
    found = []
    for what in linux | shim | listed:
        results = (linux.get(what, MISSING), shim.get(what, MISSING))
        both = f"Linux gives {results[0]}, and rdsd {results[1]}"
        if results[0] == results[1]:
            if what in listed:
                found.append(f"listed, but no longer differs: {what}: {both}")
        elif what not in listed:
            found.append(f"not listed: {what}: {both}")
        elif listed[what] != results:
            found.append(f"listed otherwise: {what}: {both}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linux", type=Path, help="the output on Linux's RDS")
    parser.add_argument("shim", type=Path, help="the output under the shim")
    parser.add_argument("page", type=Path, help="the page that lists the differences")
    given = parser.parse_args()
    linux = read_observations(given.linux)
    listed = read_list(given.page)
    found = complaints(linux, read_observations(given.shim), listed)
    print("\n".join(found) or f"{len(linux)} observations agree, but for {len(listed)} listed ones")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
