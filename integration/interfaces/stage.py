"""Real daemons and clients on loopback, which end with the block that started them."""

import random
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from build import PATIENCE_SECONDS, Build
from record import FOLDER


def fresh_address() -> str:
    """Drawn at random, so that test runs on one machine do not meet."""
    return "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS / 4
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"timed out waiting for {what}")
        time.sleep(0.02)


class Stage:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.endings = ExitStack()
        self.key_file = str(shutil.copyfile(FOLDER / "sample.key", build.scratch / "sample.key"))
        Path(self.key_file).chmod(0o600)

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        self.endings.close()

    def start(self, name: str, *arguments: str, node: str) -> subprocess.Popen[bytes]:
        process = self.endings.enter_context(subprocess.Popen(
            [self.build.program(name), *arguments], env=self.build.environment(node),
            stdin=subprocess.DEVNULL))
        self.endings.callback(process.kill)
        return process

    def start_node(self, node: str, *flags: str) -> None:
        daemon = self.start("rdsd", "--transport", "tcp", "--log-level", "error", *flags, node=node)
        self.endings.callback(self.build.run, "rdsctl", "shutdown", "--timeout", "0.01", node=node)
        wait_for("rdsd to answer", lambda: daemon.poll() is not None
                 or self.build.run("rdsctl", "status", node=node).returncode == 0)
        if daemon.returncode is not None:
            raise RuntimeError(f"rdsd {' '.join(flags)} did not start")
