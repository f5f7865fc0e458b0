"""The live cell through its commands: the demo on several seeds, the perception node, and replay.

python bench/cell.py --seeds 5
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from gangue_base.files import share_directory
from gangue_bringup.transport import private_domain
from gangue_ros.images import to_image
from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.rendering import Look, Renderer

GANGUE = [sys.executable, "-m", "gangue_cli"]
FIRST_SEED = 8000


def gangue(*arguments: object) -> dict[str, Any]:
    command = [*GANGUE, *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def demos(count: int, model: str) -> None:
    print("seed  frames detected  median ms  pickable removed  picks  coal  double  wrong  p95 mm")
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        score = gangue("demo", "--seed", seed, "--model", model)
        pickable = score["lumps"]["pickable"]["count"]
        removed = round(pickable * (1 - score["gangue_count_missed"]))
        print(
            f"{seed}  {score['frames_detected']:7} of {score['frames_published']}"
            f"{score['latency_ms_p50']:11.1f}{removed:12} of {pickable}{score['picks']:7}"
            f"{score['coal_picked']:6}{score['double_picks']:8}{score['wrong_picks']:7}"
            f"{score['pick_error_mm_p95']:8}",
            flush=True,
        )


def perception_node() -> None:
    """Under a 720p camera at 30 Hz that is already running."""
    frame = to_image(Renderer(Camera(CameraSettings()), Look.from_seed(1)).render([], 0), Header())
    rclpy.init()
    camera, answers = rclpy.create_node("camera"), []
    publisher = camera.create_publisher(Image, "camera/image_raw", 2)
    camera.create_timer(1 / 30, lambda: publisher.publish(frame))
    camera.create_subscription(
        Detection2DArray, "detections", lambda _: answers.append(time.monotonic()), 10
    )
    started = time.monotonic()
    with subprocess.Popen([*GANGUE, "node", "perception"], stderr=subprocess.DEVNULL) as node:
        while time.monotonic() < started + 8:
            rclpy.spin_once(camera, timeout_sec=0.1)
        status = Path(f"/proc/{node.pid}/status").read_text()
        node.terminate()
    rclpy.shutdown()
    (resident,) = re.findall(r"VmRSS:\s*(\d+)", status)
    print(f"Perception: detections after {answers[0] - started:.1f} s, {int(resident) >> 10} MB.")


def replay(folder: Path) -> None:
    with subprocess.Popen([*GANGUE, "run", "--sim"], stderr=subprocess.DEVNULL) as cell:
        time.sleep(5)
        gangue("record", folder / "bag", "--namespace", "/sim", "--seconds", 20)
        cell.terminate()
    started = time.monotonic()
    result = gangue(
        "replay", folder / "bag", "--params-file", share_directory() / "config/sim/cell.yaml"
    )
    took = time.monotonic() - started
    print(
        f"Replay: {result['frames']} raw 720p frames in {took:.1f} s, start-up included, which is "
        f"{result['seconds'] / took:.1f} times real time."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="Each takes a minute.")
    parser.add_argument("--model", default="belt", help="For the demo.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, private_domain() as environment:
        os.environ.update(environment, ROS_HOME=home, XDG_STATE_HOME=home)
        perception_node()
        replay(Path(home))
        demos(options.seeds, options.model)
