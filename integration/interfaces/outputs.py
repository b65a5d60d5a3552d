"""The keys and types of each --json output, the attributes and the metrics, of a busy node."""

import http.client
import json
import os
import re
from typing import Any

from build import PATIENCE_SECONDS, Build
from record import UNKNOWN, Facts
from stage import Stage, fresh_address, wait_for

METRICS_PORT = 9464
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array",
         dict: "object", type(None): UNKNOWN}


def note_type(found: Facts, name: str, value: Any) -> None:
    types = {*found.get(name, UNKNOWN).split(" or "), TYPES[type(value)]} - {UNKNOWN}
    found[name] = " or ".join(sorted(types)) or UNKNOWN


def note_shape(found: Facts, name: str, value: Any) -> None:
    note_type(found, name, value)
    if isinstance(value, list):
        for each in value:
            note_shape(found, f"{name}[]", each)
    elif isinstance(value, dict):
        # Which errors have happened is no part of the shape.
        is_by_kind = name.endswith(("first_errors", "errors $"))
        for key, each in value.items():
            note_shape(found, f"{name}.{'KIND' if is_by_kind else key}", each)


def set_scene(stage: Stage, own: str, peer: str) -> None:
    """Leaves the node "own" with a row in every list, and a value for nearly every field."""
    build = stage.build
    settings = build.scratch / "own.conf"
    settings.write_text(f"""
        address = {own}
        metrics = {own}:{METRICS_PORT}
        description = staged
        management-key-file = {stage.key_file}
        partition = storage:7 {os.getuid()} @{os.getgid()}=limited
        class = bulk tos=8 rate=1gbit dscp=10 user={os.getuid()}
        """)
    stage.start_node("own", "--config", str(settings), "--key-file", stage.key_file)
    stage.start_node("peer", "--address", peer, "--key-file", stage.key_file)
    stage.start("rdsd-idle-client", own, fresh_address(), node="own")
    build.output("rdsctl", "resolve", "--wait", "--timeout", "30", f"orders@{own}", node="peer")
    build.output("rds-send", f"{own}:4000", "x" * 5000, node="peer")
    build.output("rdsctl", "ping", "--count", "1", "--timeout", "30", "--class", "bulk", peer,
                 node="own")
    build.output("rdsctl", "set", "probe-timeout=2000", node="own")

    def ask(command: str) -> Any:
        return json.loads(build.output("rdsctl", command, "--json", node="own"))

    def shows(section: str, key: str, value: object = None) -> None:
        """Waits for a row with that value, or with any."""
        wait_for(f"{section}[].{key} in the status", lambda: any(
            row.get(key) == value if value else row.get(key)
            for row in ask("status").get(section, [])))

    shows("services", "redirect")
    shows("links_down", "last_error")
    shows("sockets", "held_senders")
    shows("congestion_log", "ended")
    wait_for("the first error", lambda: "peer_unreachable" in ask("errors"))
    wait_for("the marked link", lambda: len(ask("status").get("links", [])) == 2)
    build.output("rdsctl", "link", "probe", "--timeout", "30", peer, node="own")


def json_shapes(build: Build, own: str, peer: str) -> Facts:
    found: Facts = {}
    for label, *arguments in [
        ("status",), ("link list",), ("services",), ("errors",), ("congestion",), ("events",),
        ("doctor", peer),
        ("resolve", "--timeout", "30", f"orders@{own}"),
        ("resolve", "--timeout", "30", "--no-follow", f"moved@{own}"),
        ("resolve", "--timeout", "30", f"nobody@{own}"),
        ("get", "description"), ("get", "no-such-name"),
        ("set", "description=changed"), ("set", "threads=2"), ("unset", "description"),
        ("clear", "counters/probes_sent"),
        ("bench", "--timeout", "30", "--size", "64", "--seconds", "0.01"),
    ]:
        # Some of these are meant to fail.
        text = build.run("rdsctl", *label.split(), "--json", *arguments, node="own").stdout
        for document in text.splitlines() if label == "events" else filter(None, [text]):
            note_shape(found, f"rdsctl {label} $", json.loads(document))
    return found


def attributes(build: Build) -> Facts:
    def get(*names: str) -> Any:
        return json.loads(build.output("rdsctl", "get", "--json", *names, node="own"))

    found: Facts = {}
    for section, whole in get().items():
        note_type(found, f"attribute {section}", whole)
        if section != "congestion_log":  # Its entries have no names.
            for name, value in get(section + ("/*/*" if isinstance(whole, list) else "/*")).items():
                name = re.sub(r"^links/\d+", "links/ID", re.sub(r"127(\.\d+){3}", "ADDR", name))
                note_type(found, f"attribute {name}", value)
    return found


def metrics(own: str) -> Facts:
    server = http.client.HTTPConnection(own, METRICS_PORT, timeout=PATIENCE_SECONDS)
    server.request("GET", "/metrics")
    page = server.getresponse().read().decode()
    server.close()
    found: Facts = {}
    for name, kind in re.findall(r"^# TYPE (\S+) (\S+)", page, re.MULTILINE):
        series = re.findall(rf"^{name}(?:_bucket|_sum|_count)?\{{(.*)\}}", page, re.MULTILINE)
        found[f"metric {name}"] = kind
        for label in re.findall(r'(\w+)="', ",".join(series)):
            found[f"metric {name}{{{label}}}"] = "label"
    return found


def observe(build: Build) -> Facts:
    own, peer = fresh_address(), fresh_address()
    with Stage(build) as stage:
        set_scene(stage, own, peer)
        return attributes(build) | metrics(own) | json_shapes(build, own, peer)
