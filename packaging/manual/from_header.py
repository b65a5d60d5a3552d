"""Turns a public C header into the body of a manual page: each declaration, then its comment."""

import itertools
import re

import roff

BOILERPLATE = re.compile(
    r'^(#if.*|#endif|#include.*|#define RDSD_(API|\w+_H)\b.*|extern "C" \{|\})\n', re.MULTILINE)
# A comment at the margin, the code up to the next or to an empty line, or both.
PASSAGE = re.compile(r"^(?!$)(?:/\*((?s:.*?))\*/\n)?((?:(?!/\*).+\n)*)", re.MULTILINE)


def functions(header: str) -> list[str]:
    return re.findall(r"^RDSD_API [^(]*?(\w+)\(", header, re.MULTILINE)


def prose(comment: str) -> str:
    """Indented lines are a table, and stay as they are."""
    lines = [re.sub(r"^( \*)? ?", "", line).rstrip() for line in comment.splitlines()]
    body = ""
    for (is_text, is_table), run in itertools.groupby(
            lines, lambda line: (bool(line), line.startswith(" "))):
        if is_text:
            body += roff.literal(run) if is_table else roff.paragraph(" ".join(run))
    return body


def declarations(code: str) -> str:
    if "RDSD_API " not in code:
        return roff.literal(code.splitlines())
    return roff.literal((re.sub(r"^(RDSD_API | {9})", "", line) for line in code.splitlines()), "B")


def convert(header: str) -> str:
    header = re.sub(r"\A/\*.*SPDX.*", "/*", BOILERPLATE.sub("", header))
    return "".join(
        declarations(code) + (roff.indented(prose(comment).removeprefix(".PP\n")) if comment else "")
        if code else prose(comment) for comment, code in PASSAGE.findall(header))
