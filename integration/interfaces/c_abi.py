"""What the libraries export, and what the C headers declare."""

import re
from pathlib import Path

from build import Build, tool_output
from dwarf import COMPOUNDS, Entry, read_entries
from record import Facts

HEADERS = Path(__file__).resolve().parents[2] / "api" / "include"
LIBRARIES = ("librdsd", "librdsd-embedded", "librdsd-preload", "librdsd-testing")
# Not for programs: what one of our libraries offers another, and a sanitizer's marks.
PRIVATE = ("rdsd_private_", "__odr_asan")
# GCC's names for what Clang spells as C does.
SPELLINGS = {"long unsigned int": "unsigned long", "long int": "long"}


def exports(library: Path) -> Facts:
    found: Facts = {}
    for line in tool_output("nm", "--dynamic", "--defined-only", library).splitlines():
        _, kind, symbol = line.split()
        if kind != "A" and not symbol.startswith(PRIVATE):
            # A symbol may gain a newer version as its default, if it keeps the old one.
            found[f"{library.stem} {symbol.replace('@@', '@')}"] = "exported"
    if soname := re.search(r"soname: \[(.*)\]", tool_output("readelf", "--dynamic", library)):
        found[f"{library.stem} soname"] = soname[1]
    return found


def spelled(entry: Entry | None) -> str:
    if entry is None:
        return "void"
    match entry.tag:
        case "pointer_type":
            return f"{spelled(entry.type)}*"
        case "const_type":
            return f"{spelled(entry.type)} const"
        case "array_type":
            return spelled(entry.type) + "".join(f"[{length}]" for length in entry.lengths())
        case "subroutine_type":
            parameters = [spelled(each.type) for each in entry.each("formal_parameter")]
            parameters += ["..." for _ in entry.each("unspecified_parameters")]
            return f"{spelled(entry.type)} ({', '.join(parameters)})"
        case "structure_type":
            return f"struct {entry.name}".strip()
        case "union_type":
            return f"union {entry.name}".strip()
    return SPELLINGS.get(entry.name, entry.name)


def fields(name: str, compound: Entry) -> Facts:
    """Reserved ones are left out, so that a new field can take their place."""
    found: Facts = {}
    for each in compound.fields():
        if each.name != "reserved":
            found[f"{name}.{each.name}"] = f"{spelled(each.type)}, {each.place()}"
        if each.type and each.type.tag in COMPOUNDS and not each.type.name:
            found |= fields(f"{name}.{each.name}", each.type)
    return found


def compile_probe(build: Build) -> Path:
    """An object whose debug information has each function's type and each macro's value."""
    source, probe = build.scratch / "probe.c", build.scratch / "probe.o"
    includes = [f"#include <rdsd/{each.name}>" for each in sorted(HEADERS.glob("rdsd/*.h"))]
    source.write_text("\n".join(includes))
    text = tool_output(build.compiler, f"-I{HEADERS}", "-E", "-dD", source)
    macros = re.findall(r"^#define (RDSD?_\w+|AF_RDS|SOL_RDS) [-(0-9A-Z]", text, re.MULTILINE)
    functions = set(re.findall(r"\b(rds_\w+) *\(", text))
    uses = [f"enum {{ macro_{name} = {name} }};" for name in set(macros)]
    uses += [f"__typeof__({name})* function_{name};" for name in functions]
    source.write_text("\n".join(includes + uses))
    tool_output(build.compiler, f"-I{HEADERS}", "-g", "-fno-eliminate-unused-debug-types", "-c",
                source, "-o", probe)
    return probe


def observe(build: Build) -> Facts:
    found: Facts = {}
    for name in LIBRARIES:
        found |= exports(build.folder / "lib" / f"{name}.so")
    for entry in read_entries(compile_probe(build)):
        name = entry.name.removeprefix("macro_")
        if entry.tag == "enumerator" and name.startswith(("RDS", "AF_RDS", "SOL_RDS")):
            found[f"constant {name}"] = str(entry.number("const_value"))
        elif name.startswith("function_") and entry.type:
            found[f"function {name.removeprefix('function_')}"] = spelled(entry.type.type)
        elif entry.tag in COMPOUNDS and name.startswith("rds_") and entry.size() > 0:
            found |= {spelled(entry): f"size {entry.size()}"} | fields(spelled(entry), entry)
    return found
