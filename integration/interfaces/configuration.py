"""The settings, and what today's daemon makes of a stored file of them and of a stored key file."""

import json
import re
import shutil

from build import Build
from record import FOLDER, Facts
from stage import Stage, fresh_address


def stored_file(build: Build) -> Facts:
    copy = shutil.copy(FOLDER / "sample.conf", build.scratch)
    printed = build.output("rdsd", "--config", copy, "--print-config")
    values: dict[str, list[str]] = {}
    for name, value in re.findall(r"^([a-z-]+) = (.*)", printed, re.MULTILINE):
        values.setdefault(name, []).append(value.replace(str(build.scratch), "FOLDER"))
    return {f"sample.conf {name}": " | ".join(each) for name, each in values.items()}


def stored_keys(build: Build) -> Facts:
    with Stage(build) as stage:
        stage.start_node("keyed", "--address", fresh_address(), "--key-file", stage.key_file)
        ids = json.loads(build.output("rdsctl", "status", "--json", node="keyed"))["node"]["keys"]
    made = re.sub(r"[0-9a-f]{64}", "KEY", build.output("rdsctl", "keygen"))
    return {"sample.key ids": " ".join(ids), "rdsctl keygen": repr(made)}


def observe(build: Build) -> Facts:
    text = build.output("rdsd", "--help").partition("\nSettings.")[2]
    found: Facts = {}
    for reloads, name in re.findall(r"^([ *]) --([a-z-]+)", text, re.MULTILINE):
        found[f"setting {name}"] = "exists"
        if reloads == "*":
            found[f"setting {name} reloads"] = "yes"
    return found | stored_file(build) | stored_keys(build)
