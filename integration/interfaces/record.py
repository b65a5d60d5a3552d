"""A record is a text file with a line `NAME: VALUE` for each fact that must stay true."""

import os
from dataclasses import dataclass
from pathlib import Path

Facts = dict[str, str]

FOLDER = Path(__file__).resolve().parent / "records"
# The value of a JSON key that was only ever seen as null, and so may have any type.
UNKNOWN = "null"


def parse(text: str) -> Facts:
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    return dict((name, value) for name, value in (line.split(": ", 1) for line in lines))


def change(was: str, now: str | None) -> str:
    """Of a long sample, only the part from the first difference on."""
    if now is None:
        return "is gone"
    skipped = max(len(os.path.commonprefix([was, now])) - 40, 0)
    was, now = (("..." if skipped else "") + each[skipped:] for each in (was, now))
    return f"was `{was}`, and is now `{now}`"


@dataclass
class Record:
    path: Path

    def read(self) -> Facts:
        return parse(self.path.read_text())

    def breaks(self, found: Facts) -> list[str]:
        return [f"{name} {change(was, found.get(name))}"
                for name, was in self.read().items()
                if name not in found or was not in (found[name], UNKNOWN)]

    def additions(self, found: Facts) -> list[str]:
        recorded = self.read()
        return [name for name in found if name not in recorded]

    def add(self, found: Facts) -> None:
        """Never changes or removes a line, so recording cannot hide a break."""
        heading = [line for line in self.path.read_text().splitlines() if line.startswith("#")]
        lines = [f"{name}: {value}" for name, value in sorted((found | self.read()).items())]
        self.path.write_text("\n".join(heading + lines) + "\n")
