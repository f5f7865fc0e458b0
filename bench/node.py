"""The perception node through its topics: beside a node around the fastest peer, and under load.

    python bench/node.py --peers ../peers     # after bench/detect.py, which exports the peers
    python bench/node.py --peers ../peers --stock

It runs in a network namespace of its own. The peers' environment must have our Python's version,
since it borrows our ROS.
"""

import argparse
import os
import signal
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import rclpy
from detect import belt_frames
from live import GANGUE, Cameras, nodes_of, resident_mb, running
from peers import environment

from gangue_bringup.transport import node_environment

TURN = 2.0  # s


def perception(namespace: str, *parameters: str) -> list[str]:
    given = [word for parameter in parameters for word in ("-p", parameter)]
    return [*GANGUE, "node", "perception", "--ros-args", "-r", f"__ns:={namespace}", *given]


def against_peer(frames: list[np.ndarray], options: argparse.Namespace, scratch: Path) -> None:
    model = options.peers.resolve() / "exported" / f"{options.peer}_openvino_model"
    ros = Path(sysconfig.get_path("purelib"))
    names = ["/gangue", "/gangue_one_thread", "/peer"]
    with ExitStack() as stack:
        cameras = stack.enter_context(closing(Cameras(names, frames)))
        stack.enter_context(running(*perception(names[0])))
        stack.enter_context(running(*perception(names[1], "threads:=1")))
        peer = environment.start(options.peers, scratch, "node.py", ros, model, isolate=False)
        stack.callback(peer.kill)
        cameras.warm_up()
        sent = 0
        for _ in range(options.rounds):
            for name in names:
                count = cameras.film([name], TURN)
                cameras.listen_until(time.monotonic() + 0.2)
            sent += count
    print(
        f"{'Stamp to detections at 720p':<30}{'answered':>12}{'p50 ms':>9}{'p99 ms':>9}{'ratio':>7}"
    )
    for name, latencies in cameras.latencies.items():
        median, slow = np.percentile(latencies, (50, 99))
        ratio = np.median(cameras.latencies["/peer"]) / median
        print(f"{name:<30}{len(latencies):5} of {sent}{median:9.1f}{slow:9.1f}{ratio:7.1f}")


def four_cameras(frames: list[np.ndarray]) -> None:
    names = [f"/camera{number}" for number in range(4)]
    with ExitStack() as stack:
        cameras = stack.enter_context(closing(Cameras(names, frames)))
        for name in names:
            stack.enter_context(running(*perception(name)))
        cameras.warm_up()
        sent = cameras.film(names, 20)
        cameras.listen_until(time.monotonic() + 0.5)
    answers = np.concatenate(list(cameras.latencies.values()))
    print(f"Four cameras: {len(answers)} of {4 * sent} frames, median {np.median(answers):.1f} ms.")


def start_and_restart(frames: list[np.ndarray]) -> None:
    with closing(Cameras(["/cell"], frames)) as cameras:
        with running(*perception("/cell")) as node:
            took = cameras.await_answer("/cell")
            cameras.film(["/cell"], 5)
            print(f"First detections after {took:.1f} s, {resident_mb(node.pid):.0f} MB resident.")
        with running(*GANGUE, "run", "--namespace", "cell") as cell:
            cameras.warm_up()
            os.kill(nodes_of(cell)["perception"], signal.SIGKILL)
            print(f"Detections are back {cameras.await_answer('/cell'):.1f} s after a kill.")


def overload(frames: list[np.ndarray]) -> None:
    """A slow model on one thread, so that the camera can outrun it three times over."""
    model = "yolov5s-gangue-pruned"
    with (
        closing(Cameras(["/slow"], frames)) as cameras,
        running(*perception("/slow", f"model:={model}", "threads:=1")) as node,
    ):
        cameras.warm_up()
        for _ in range(3):
            latencies = cameras.latencies["/slow"]
            sent = cameras.film(["/slow"], 7, rate=60)
            print(
                f"Overloaded {model}: {len(latencies)} of {sent} frames, median "
                f"{np.median(latencies):.0f} ms, {resident_mb(node.pid):.0f} MB."
            )
            latencies.clear()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", type=Path, help="the peers' virtual environment")
    parser.add_argument("--peer", default="YOLO26n-nms-free")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--stock", action="store_true", help="only the peer, on ROS's own settings")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        settings = {} if options.stock else node_environment(this_machine_only=True)
        script = 'ip link set lo up && exec "$@" --isolated'
        command = [*environment.NO_NETWORK, "sh", "-c", script, "sh", sys.executable, *sys.argv]
        os.execvpe(command[0], command, os.environ | settings)
    frames = belt_frames()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(ROS_HOME=home, XDG_STATE_HOME=home)
        rclpy.init(args=[])
        if options.peers:
            against_peer(frames, options, Path(home))
        if not options.stock:
            four_cameras(frames)
            start_and_restart(frames)
            overload(frames)


if __name__ == "__main__":
    main()
