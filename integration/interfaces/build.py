"""The build whose interfaces are looked at."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

PATIENCE_SECONDS = 120


@dataclass
class Build:
    folder: Path
    compiler: str
    layouts: Path
    scratch: Path

    def program(self, name: str) -> str:
        return str(self.folder / "bin" / name)

    def environment(self, node: str = "none") -> dict[str, str]:
        """For a client of that node, and of no other."""
        others = {name: value for name, value in os.environ.items() if not name.startswith("RDSD_")}
        return others | {"RDSD_SOCKET": str(self.scratch / f"{node}.sock")}

    def run(self, name: str, *arguments: str,
            node: str = "none") -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program(name), *arguments], env=self.environment(node),
                              text=True, stdin=subprocess.DEVNULL, capture_output=True, check=False,
                              timeout=PATIENCE_SECONDS)

    def output(self, name: str, *arguments: str, node: str = "none") -> str:
        ended = self.run(name, *arguments, node=node)
        if ended.returncode != 0:
            raise RuntimeError(f"{name} {' '.join(arguments)} failed: {ended.stderr.strip()}")
        return ended.stdout


def tool_output(*command: str | Path) -> str:
    return subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, text=True,
                          stdout=subprocess.PIPE, check=True).stdout
