"""Starts a script in the peers' own environment, with no network."""

import os
import subprocess
from pathlib import Path
from typing import Any

NO_NETWORK = ["unshare", "--map-root-user", "--net"]


def start(
    home: Path, scratch: Path, script: str, *arguments: object, isolate: bool = True, **pipes: Any
) -> Any:
    """Leave `isolate` on, unless the caller is under NO_NETWORK already."""
    python = [*(NO_NETWORK if isolate else []), home.resolve() / "bin" / "python"]
    environment = os.environ | {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(scratch),
    }
    command = [*python, Path(__file__).resolve().with_name(script), *map(str, arguments)]
    return subprocess.Popen(command, cwd=scratch, env=environment, text=True, **pipes)


def run(home: Path, scratch: Path, script: str, *arguments: Path) -> None:
    if start(home, scratch, script, *arguments, stdout=2).wait():
        raise SystemExit(f"The peers' {script} failed.")
