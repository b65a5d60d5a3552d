"""Turns the Markdown of docs/ into the body of a manual page."""

import re

import roff


def table(lines: list[str]) -> str:
    """As a list, since a terminal is too narrow for the columns."""
    titles, _, *rows = ([cell.strip().replace(r"\|", "|")
                         for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    return "".join(
        roff.entry(term, *(cell if len(cells) == 1 or title == "Meaning" else f"{title}: {cell}"
                           for title, cell in zip(titles[1:], cells) if cell))
        for term, *cells in rows)


def block(text: str) -> str:
    lines = text.splitlines()
    if text.startswith("```"):
        return roff.indented(roff.literal(lines[1:-1]))
    if text.startswith("# "):
        return ""
    if text.startswith("## "):
        return roff.heading(text[3:])
    if text.startswith("### "):
        return roff.subheading(text[4:])
    if text.startswith("|"):
        return table(lines)
    if re.match(r"(-|1\.) ", text):
        items = re.findall(r"^(-|\d+\.) (.*(?:\n .*)*)", text, re.MULTILINE)
        return "".join(roff.entry(mark, " ".join(item.split())) for mark, item in items)
    return roff.paragraph(" ".join(lines))


def convert(markdown: str) -> str:
    """The title is left out."""
    blocks = re.findall(r"^```(?s:.*?)\n```$|^.+(?:\n.+)*", markdown, re.MULTILINE)
    body = "".join(map(block, blocks))
    return body if body.startswith(".SH") else roff.heading("Description") + body
