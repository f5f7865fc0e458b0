"""What the benchmarks of live nodes share: processes, and cameras that time their answers."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from gangue_ros import topics
from gangue_ros.images import to_image
from gangue_ros.stamps import to_header, to_seconds

GANGUE = [sys.executable, "-m", "gangue_cli"]


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def resident_mb(pid: int | str = "self") -> float:
    (kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def nodes_of(cell: subprocess.Popen[bytes]) -> dict[str, int]:
    """The process ids of the nodes that `gangue run` has started."""
    children = Path(f"/proc/{cell.pid}/task/{cell.pid}/children").read_text().split()
    commands = {int(pid): Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in children}
    return {words[words.index("node") + 1]: pid for pid, words in commands.items()}


class Cameras:
    """One in each namespace. `latencies` holds the milliseconds from a stamp to its detections."""

    def __init__(self, namespaces: list[str], frames: list[np.ndarray]) -> None:
        self._node, self._executor = rclpy.create_node("cameras"), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._frames = [to_image(frame, Header()) for frame in frames]
        self.latencies: dict[str, list[float]] = {name: [] for name in namespaces}
        self._publishers = {}
        for name, latencies in self.latencies.items():
            self._publishers[name] = self._node.create_publisher(Image, f"{name}/{topics.IMAGE}", 2)

            def on_answer(message: bytes, latencies: list[float] = latencies) -> None:
                stamp = deserialize_message(message, Header).stamp
                latencies.append(1000 * (time.time() - to_seconds(stamp)))

            topic = f"{name}/{topics.DETECTIONS}"
            self._node.create_subscription(Detection2DArray, topic, on_answer, 10, raw=True)

    def film(self, namespaces: list[str], seconds: float, rate: float = 30) -> int:
        """The cameras take turns. Returns the number of frames that each has sent."""
        count, start = round(seconds * rate), time.monotonic()
        for index in range(count * len(namespaces)):
            number, camera = divmod(index, len(namespaces))
            frame = self._frames[number % len(self._frames)]
            frame.header = to_header(time.time())
            self._publishers[namespaces[camera]].publish(frame)
            self.listen_until(start + (index + 1) / rate / len(namespaces))
        return count

    def listen_until(self, moment: float) -> None:
        self._executor.spin_once(0)
        while (left := moment - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def await_answer(self, namespace: str) -> float:
        """Returns the seconds that it took."""
        started, before = time.monotonic(), len(self.latencies[namespace])
        while len(self.latencies[namespace]) == before:
            if time.monotonic() > started + 120:
                raise SystemExit(f"The node in {namespace} does not answer.")
            self.film([namespace], 1 / 30)
        return time.monotonic() - started

    def warm_up(self) -> None:
        for name in self.latencies:
            self.await_answer(name)
            self.film([name], 1)
        self.listen_until(time.monotonic() + 0.5)
        for latencies in self.latencies.values():
            latencies.clear()

    def close(self) -> None:
        self._node.destroy_node()
