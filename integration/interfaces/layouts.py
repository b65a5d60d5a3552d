"""The sizes, offsets and values of the types that layouts.cpp names, and of all within them."""

from build import Build
from dwarf import COMPOUNDS, Entry, read_entries
from record import Facts

FOLLOWED = ("inheritance", "template_type_param", "GNU_template_parameter_pack")


def full_name(entry: Entry) -> str:
    """Without template arguments, which each compiler spells in its own way."""
    name = entry.name.partition("<")[0]
    is_outermost = entry.parent is None or entry.parent.tag == "compile_unit"
    return name if entry.parent is None or is_outermost else f"{full_name(entry.parent)}::{name}"


def describe(entry: Entry) -> Facts:
    name = full_name(entry)
    if not name.startswith("rdsd::") or "<" in entry.name:
        return {}
    name = name.removeprefix("rdsd::")
    return ({name: f"size {entry.size()}"}
            | {f"{name}.{each.name}": each.place() for each in entry.fields()}
            | {f"{name}.{each.name}": str(each.number("const_value"))
               for each in entry.each("enumerator")})


def observe(build: Build) -> Facts:
    root = next(each for each in read_entries(build.layouts) if each.name == "recorded_types")
    found: Facts = {}
    seen: set[Entry] = set()
    waiting = list(root.fields())
    while waiting:
        if (entry := waiting.pop()) in seen:
            continue
        seen.add(entry)
        if entry.tag in (*COMPOUNDS, "enumeration_type"):
            found |= describe(entry)
        waiting += [entry.type] if entry.type else []
        waiting += [*entry.fields(), *(each for each in entry.children if each.tag in FOLLOWED)]
    return found
