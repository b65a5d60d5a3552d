"""The commands and flags that the four programs accept.

Their help and the record only suggest what to try. Each is tried beside --help, so that the parser
judges it and nothing is done.
"""

import re

from build import Build
from record import FOLDER, Facts, Record

PROGRAMS = ("rdsd", "rds-send", "rds-recv", "rdsctl")
WITH_COMMANDS = ("rdsctl", "rdsctl link")


def observe_command(build: Build, command: str, recorded: Facts) -> Facts:
    program, *words = command.split()

    def accepts(*more: str) -> bool:
        return build.run(program, *words, *more).returncode == 0

    shown = build.run(program, *words, "--help")
    if shown.returncode != 0:
        return {}
    found = {command: "command"}
    known = {name.removeprefix(f"{command} ").split()[0]
             for name in recorded if name.startswith(f"{command} ")}

    mentioned = re.findall(r"(?<![\w-])(--[a-z][a-z-]*[a-z]|-[a-z0-9])(?![\w-])", shown.stdout)
    for flag in sorted({*mentioned, *(each for each in known if each.startswith("-"))}):
        # Help cannot be asked for twice, and what has commands reads only its first argument.
        is_alone = flag in ("--help", "-h") or command in WITH_COMMANDS
        if accepts(flag) if is_alone else accepts("--help", flag):
            found[f"{command} {flag}"] = "switch"
        elif not is_alone and accepts("--help", flag, "value"):
            found[f"{command} {flag}"] = "takes a value"

    if command in WITH_COMMANDS:
        listed = re.findall(r"(?:^  |; )([a-z]+)\b", shown.stdout, re.MULTILINE)
        for word in sorted({*listed, *(each for each in known if not each.startswith("-"))}):
            found |= observe_command(build, f"{command} {word}", recorded)
    return found


def observe(build: Build) -> Facts:
    recorded = Record(FOLDER / "command-lines.txt").read()
    found: Facts = {}
    for program in PROGRAMS:
        found |= observe_command(build, program, recorded)
    return found
