"""Reads what a program prints for --help."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import roff

FLAG_ROW = re.compile(r"([ *]) +((?:-\w, )?--[\w-]+(?: [A-Z][^ a-z]*(?= |$))?) *(.*)")
FLAG = re.compile(r"(--[a-z][a-z-]*[a-z])\b(?!-)(?: ([A-Z]+))?")
# A row's further lines are indented at least so far, and no row is.
CONTINUATION = " " * 8


@dataclass
class Block:
    """A paragraph, or with a term a row of a list."""
    term: str
    text: str


@dataclass
class Help:
    usage: list[str]
    blocks: list[Block] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    def flags(self) -> dict[str, str]:
        """Each long flag, with what stands for its value if it has one."""
        places = self.usage + [block.term for block in self.blocks if block.term.startswith("-")]
        return {flag: value for place in places for flag, value in FLAG.findall(place)}

    def words(self) -> list[str]:
        """The commands or actions that it lists."""
        return [block.term.split()[0] for block in self.blocks if block.term[:1].isalpha()]

    def as_roff(self) -> str:
        return "".join(roff.entry(f"`{block.term}`", block.text) if block.term
                       else roff.paragraph(block.text) for block in self.blocks)

    def examples_as_roff(self) -> str:
        return "".join(
            roff.paragraph(title) + roff.indented(roff.literal(line[2:] for line in lines))
            for title, *lines in map(str.splitlines, self.examples))


def split_row(line: str, neighbours: str) -> Block:
    if flag := FLAG_ROW.fullmatch(line):
        return Block(f"{flag[2]} {flag[1]}".strip(), flag[3])
    # A long term leaves only one space, so the other rows tell where the text begins.
    spaced = re.search(r"^  \S.*?  +", neighbours, re.MULTILINE)
    if not spaced:
        raise ValueError(f"cannot tell the term from the text in {line!r}")
    column = len(spaced[0])
    return Block(line[:column].strip(), line[column:])


def parse(text: str) -> Help:
    usage = re.match(r"Usage: .*\n(?: .*\n)*", text)
    if not usage:
        raise ValueError(f"this help does not begin with its usage: {text}")
    parsed = Help([line[len("Usage: "):] for line in usage[0].splitlines()])
    for paragraph in text[usage.end():].split("\n\n"):
        if paragraph.startswith("Example"):
            parsed.examples.append(paragraph)
            continue
        for index, line in enumerate(paragraph.strip("\n").splitlines()):
            if line.startswith((" ", "* ")) and not line.startswith(CONTINUATION):
                parsed.blocks.append(split_row(line, paragraph))
            elif index == 0:
                parsed.blocks.append(Block("", line))
            else:
                parsed.blocks[-1].text = f"{parsed.blocks[-1].text} {line.strip()}".strip()
    return parsed


def ask(program: Path, *command: str) -> Help:
    return parse(subprocess.check_output([program, *command, "--help"], text=True))


def ask_commands(program: Path) -> dict[str, Help]:
    """The help of each command. Some are named only in the usage of another."""
    listed = [ask(program, command) for command in ask(program).words()]
    return {line.split()[1]: each for each in listed for line in each.usage}
