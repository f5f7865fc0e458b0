"""Starts, restarts and stops a cell's processes where there is no `ros2 launch`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import IO, Self

from gangue_bringup.process import RESTART_DELAY, Process

_GRACE = 5.0
_PR_SET_PDEATHSIG = 1


class Supervisor:
    """The processes run for as long as the `with` block does, and never outlive this process."""

    def __init__(self, processes: Sequence[Process], log: IO[bytes] | None = None) -> None:
        self._processes, self._log = processes, log
        self.children: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        for process in self._processes:
            self._start(process)
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children.values():
            child.terminate()
        deadline = time.monotonic() + _GRACE
        for child in self.children.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                child.kill()
                child.wait()

    def poll(self) -> int | None:
        """Restarts what has died. Gives an exit status once the cell has ended."""
        for process in self._processes:
            status = self.children[process.executable].poll()
            if status is None:
                continue
            if process.ends_cell(status):
                return int(status != 0)
            if process.restart:
                print(f"{process.executable} ended with {status}. Restarting it.", file=sys.stderr)
                time.sleep(RESTART_DELAY)
                self._start(process)
        return None

    def _start(self, process: Process) -> None:
        prctl = ctypes.CDLL(None).prctl
        # -P keeps modules in the working directory from shadowing ours.
        command = [sys.executable, "-P", "-m", "gangue_cli", "node", process.executable]
        self.children[process.executable] = subprocess.Popen(
            [*command, "--ros-args", "-r", f"__ns:={process.namespace}", *process.ros_arguments],
            env=os.environ | process.environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log or sys.stderr,
            stderr=self._log,
            # Ctrl-C reaches only us, so that each node gets one orderly signal.
            process_group=0,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )
