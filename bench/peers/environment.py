"""Starts a script in the peers' own environment, with no network."""

import os
import subprocess
from pathlib import Path
from typing import Any


def start(home: Path, scratch: Path, script: str, *arguments: Path, **pipes: Any) -> Any:
    python = ["unshare", "--map-root-user", "--net", home.resolve() / "bin" / "python"]
    environment = os.environ | {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(scratch),
    }
    command = [*python, Path(__file__).resolve().with_name(script), *arguments]
    return subprocess.Popen(command, cwd=scratch, env=environment, text=True, **pipes)


def run(home: Path, scratch: Path, script: str, *arguments: Path) -> None:
    if start(home, scratch, script, *arguments, stdout=2).wait():
        raise SystemExit(f"The peers' {script} failed.")
