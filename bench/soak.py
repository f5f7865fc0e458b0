"""Whether memory and latency stay flat: in the cores for a simulated day, or in the live cell.

python bench/soak.py cores --hours 24
python bench/soak.py live --minutes 30
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from live import GANGUE, nodes_of, resident_mb, running
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from gangue_bringup.transport import private_domain
from gangue_ros import topics
from gangue_ros.stamps import to_seconds
from gangue_sim.fault_sequences import cell_for
from gangue_sim.offline import OfflineRun, recording

PERIODS = 6
COUNTS = ("picks", "coal_picked", "wrong_picks", "double_picks")


class TimedRun(OfflineRun):
    times: list[float]

    def deliver_frame(self) -> None:
        started = time.process_time()
        super().deliver_frame()
        self.times.append(1000 * (time.process_time() - started))


def report(label: str, times: list[float], memory: dict[str, float], score: dict[str, int]) -> None:
    median, slow = np.percentile(times, (50, 99))
    print(
        f"{label}: p50 {median:.2f} ms, p99 {slow:.2f} ms;",
        ", ".join(f"{name} {megabytes:.1f} MB" for name, megabytes in memory.items()) + ";",
        ", ".join(f"{score[name]} {name}" for name in COUNTS),
        flush=True,
    )
    times.clear()


def cores(hours: float, seed: int, folder: Path) -> None:
    """Latency is the sorter's CPU time for a frame. The camera has 10 Hz, and a ledger is kept."""
    scenario = cell_for(0)
    with recording(folder / "ledger.sqlite", scenario) as on_ended:
        run = TimedRun(scenario, seed, on_ended=on_ended)
        run.times = []
        for period in range(1, PERIODS + 1):
            run.run(3600 * hours / PERIODS)
            label = f"{hours * period / PERIODS:4g} h"
            report(label, run.times, {"process": resident_mb()}, run.cell.score())


def live(minutes: float, seed: int) -> None:
    """Latency is from exposure to detections."""
    rclpy.init(args=[])
    node, times, scores = rclpy.create_node("soak", namespace=topics.SIM_NAMESPACE), [], {}

    def on_detections(message: bytes) -> None:
        times.append(1000 * (time.time() - to_seconds(deserialize_message(message, Header).stamp)))

    node.create_subscription(Detection2DArray, topics.DETECTIONS, on_detections, 10, raw=True)
    node.create_subscription(String, topics.SCORE, lambda m: scores.update(json.loads(m.data)), 1)
    with running(*GANGUE, "run", "--sim", "--seed", seed) as cell:
        for period in range(1, PERIODS + 1):
            while scores.get("seconds", 0) < 60 * minutes * period / PERIODS:
                rclpy.spin_once(node, timeout_sec=1)
                if cell.poll() is not None:
                    raise SystemExit("The cell has stopped.")
            memory = {name: resident_mb(pid) for name, pid in nodes_of(cell).items()}
            report(f"{minutes * period / PERIODS:4g} min", times, memory, scores)
    print(json.dumps(scores))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("cores", "live"))
    parser.add_argument("--hours", type=float, default=24, help="simulated, for the cores")
    parser.add_argument("--minutes", type=float, default=30, help="for the live cell")
    parser.add_argument("--seed", type=int, default=9000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, private_domain() as environment:
        os.environ.update(environment, ROS_HOME=home, XDG_STATE_HOME=home)
        if options.what == "cores":
            cores(options.hours, options.seed, Path(home))
        else:
            live(options.minutes, options.seed)
