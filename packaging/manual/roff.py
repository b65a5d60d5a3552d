"""The few constructs of man(7) that the pages use. Each function returns whole lines."""

import re
from collections.abc import Iterable


def escape(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"),
                           ("~", r"\(ti"), ("^", r"\(ha"), ('"', r"\(dq")):
        text = text.replace(plain, escaped)
    return re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)


def inline(text: str) -> str:
    """Running text, with Markdown's code spans, bold and links."""
    def link(found: re.Match[str]) -> str:
        return f"{found[1]} (docs/{found[2]})" if found[2].endswith(".md") else found[1]

    text = re.sub(r"\[([^][]+)\]\(([^)#]*)[^)]*\)", link, text)
    pieces = re.split(r"`([^`]+)`|\*\*(.+?)\*\*", text)
    return "".join(rf"\fB{escape(piece.replace('`', ''))}\fR" if index % 3 else escape(piece)
                   for index, piece in enumerate(pieces) if piece)


def text_line(escaped: str) -> str:
    return rf"\&{escaped}" + "\n"  # A dot in front would make it a request.


def heading(title: str) -> str:
    return f".SH {escape(title.upper())}\n"


def subheading(title: str) -> str:
    return f".SS {escape(title)}\n"


def paragraph(text: str) -> str:
    return ".PP\n" + text_line(inline(text))


def entry(term: str, *lines: str) -> str:
    return (".TP\n" + text_line(inline(term))
            + ".br\n".join(text_line(inline(line)) for line in lines))


def literal(lines: Iterable[str], font: str = "R") -> str:
    body = "".join(text_line(rf"\f{font}{escape(line)}\fR") for line in lines)
    return f".PP\n.nf\n{body}.fi\n"


def indented(body: str) -> str:
    return f".RS 4\n{body}.RE\n"


def page(name: str, summary: str, source: str, date: str, body: str) -> str:
    """`name` ends in its section, as in rdsd.8."""
    title, _, section = name.rpartition(".")
    return (f'.TH {escape(title.upper())} {section} {date} "{source}"\n.nh\n.ad l\n'
            f".SH NAME\n{escape(title)} \\- {escape(summary)}\n{body}")
