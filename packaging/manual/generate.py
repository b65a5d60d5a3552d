"""Makes the manual pages and the bash completion, in the shape of PREFIX/share."""

import argparse
import os
import time
from pathlib import Path

import completion
import from_header
import from_help
import from_markdown
import roff

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

PROGRAMS = {
    "rdsd.8": "daemon for Reliable Datagram Sockets in user space",
    "rdsctl.1": "inspect and control an rdsd node",
    "rds-send.1": "send reliable datagrams or a file",
    "rds-recv.1": "receive reliable datagrams or a file",
}
DOCUMENTS = {
    "rdsd.conf.5": ("configuration.md", "settings of the rdsd daemon"),
    "rdsd-guarantees.7": ("guarantees.md", "what rdsd promises about each datagram"),
    "rdsd-library.7": ("library.md", "batches, zero copy and waiting in librdsd"),
    "rdsd-testing.7": ("testing.md", "test failure handling on simulated nodes"),
}
LIBRARIES = {
    "librdsd.3": ("rds.h", "C interface to Reliable Datagram Sockets in user space"),
    "librdsd-embedded.3": ("embedded.h", "an rdsd node inside the program"),
}


def program_body(own: from_help.Help, commands: dict[str, from_help.Help]) -> str:
    body = (roff.heading("Synopsis") + roff.literal(own.usage, "B")
            + roff.heading("Description") + own.as_roff())
    if commands:
        body += roff.heading("Commands")
    # Commands that share their help share a subsection.
    for each in {id(each): each for each in commands.values()}.values():
        names = ", ".join(name for name in commands if commands[name] is each)
        body += (roff.subheading(names) + roff.literal(each.usage, "B") + each.as_roff()
                 + each.examples_as_roff())
    return body + roff.heading("Examples") + own.examples_as_roff()


def library_body(name: str, header_name: str, header: str) -> str:
    package = name.removeprefix("lib").removesuffix(".3")
    return (roff.heading("Synopsis") + roff.literal([f"#include <rdsd/{header_name}>"], "B")
            + roff.paragraph(f"Build with `pkg-config --cflags --libs {package}`.")
            + roff.heading("Description") + from_header.convert(header))


def see_also(name: str) -> str:
    others = (each.rpartition(".") for each in [*PROGRAMS, *DOCUMENTS, *LIBRARIES] if each != name)
    return (roff.heading("See also")
            + roff.paragraph(", ".join(f"`{title}`({section})" for title, _, section in others))
            + roff.paragraph("The whole manual is in `share/doc/rdsd/docs` under the prefix of the "
                             "installation, such as `/usr`."))


def completion_of(program: str, own: from_help.Help, commands: dict[str, from_help.Help],
                  settings: list[str]) -> str:
    flags = own.flags()
    if program == "rdsd":
        flags |= {f"--no-{name}": "" for name in settings}
    offers = {name: completion.Offer(each.flags(),
                                     settings if name in ("get", "set", "unset") else each.words())
              for name, each in commands.items()}
    return completion.script(program, completion.Offer(flags, list(commands)), offers)


def settings_in(daemon: from_help.Help) -> list[str]:
    start = next(index for index, block in enumerate(daemon.blocks)
                 if block.text.startswith("Settings."))
    return [block.term.split()[0].removeprefix("--") for block in daemon.blocks[start + 1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the built programs' folder")
    parser.add_argument("--version", required=True)
    parser.add_argument("--into", type=Path, required=True)
    args = parser.parse_args()
    date = time.strftime("%Y-%m-%d", time.gmtime(int(os.getenv("SOURCE_DATE_EPOCH", time.time()))))

    def write(path: str, text: str) -> None:
        (args.into / path).parent.mkdir(parents=True, exist_ok=True)
        (args.into / path).write_text(text, encoding="ascii")

    def write_page(name: str, summary: str, body: str) -> None:
        if (more := HERE / f"{name}.md").exists():
            body += from_markdown.convert(more.read_text(encoding="utf-8"))
        write(f"man/man{name[-1]}/{name}",
              roff.page(name, summary, f"rdsd {args.version}", date, body + see_also(name)))

    settings = settings_in(from_help.ask(args.programs / "rdsd"))
    for name, summary in PROGRAMS.items():
        program = args.programs / name.rpartition(".")[0]
        own, commands = from_help.ask(program), from_help.ask_commands(program)
        write_page(name, summary, program_body(own, commands))
        write(f"bash-completion/completions/{program.name}",
              completion_of(program.name, own, commands, settings))
    for name, (document, summary) in DOCUMENTS.items():
        markdown = (ROOT / "docs" / document).read_text(encoding="utf-8")
        write_page(name, summary, from_markdown.convert(markdown))
    for name, (header_name, summary) in LIBRARIES.items():
        header = (ROOT / "api/include/rdsd" / header_name).read_text(encoding="utf-8")
        write_page(name, summary, library_body(name, header_name, header))
        for function in from_header.functions(header):
            write(f"man/man3/{function}.3", f".so man3/{name}\n")


if __name__ == "__main__":
    main()
