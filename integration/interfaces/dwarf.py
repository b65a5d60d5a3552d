"""The types in an object file's debug information, as readelf prints them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from build import tool_output

ENTRY = re.compile(r" <(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r" +<[0-9a-f]+> +DW_AT_(\w+) *: (?:\((?:indirect|indexed) [^)]*\): )?(.*)")
COMPOUNDS = ("structure_type", "class_type", "union_type")


@dataclass(eq=False)
class Entry:
    tag: str
    parent: "Entry | None" = None
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    type: "Entry | None" = None

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, attribute: str) -> int:
        return int(self.attributes.get(attribute, "0"), 0)

    def each(self, tag: str) -> Iterator["Entry"]:
        return (child for child in self.children if child.tag == tag)

    def fields(self) -> Iterator["Entry"]:
        return (each for each in self.each("member") if "declaration" not in each.attributes)

    def lengths(self) -> list[int]:
        return [each.number("count") or each.number("upper_bound") + 1
                for each in self.each("subrange_type")]

    def size(self) -> int:
        if "byte_size" in self.attributes or self.type is None:
            return self.number("byte_size")
        return math.prod(self.lengths()) * self.type.size()

    def place(self) -> str:
        return f"offset {self.number('data_member_location')}, size {self.size()}"


def read_entries(path: Path) -> list[Entry]:
    entries: dict[int, Entry] = {}
    stack: list[Entry] = []
    for line in tool_output("readelf", "--debug-dump=info", path).splitlines():
        if begun := ENTRY.match(line):
            del stack[int(begun[1]):]
            entry = entries[int(begun[2], 16)] = Entry(begun[3], stack[-1] if stack else None)
            if entry.parent:
                entry.parent.children.append(entry)
            stack.append(entry)
        elif attribute := ATTRIBUTE.match(line):
            stack[-1].attributes[attribute[1]] = attribute[2].strip()
    for entry in entries.values():
        if "type" in entry.attributes:
            entry.type = entries[int(entry.attributes["type"].strip("<>"), 16)]
    return list(entries.values())
