"""The live cell through its commands: the demo on several seeds, and replay.

python bench/cell.py --seeds 5
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from live import GANGUE, running

from gangue_base.files import share_directory
from gangue_bringup.transport import private_domain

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


def replay(folder: Path) -> None:
    with running(*GANGUE, "run", "--sim"):
        time.sleep(5)
        gangue("record", folder / "bag", "--namespace", "/sim", "--seconds", 30)
    os.sync()
    with next((folder / "bag").glob("*.mcap")).open("rb") as bag:
        os.posix_fadvise(bag.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for source in ("disk", "memory"):
        started = time.monotonic()
        result = gangue(
            "replay", folder / "bag", "--params-file", share_directory() / "config/sim/cell.yaml"
        )
        took = time.monotonic() - started
        print(
            f"Replay from {source}: {result['frames']} raw 720p frames in {took:.1f} s, start-up "
            f"included, which is {result['seconds'] / took:.1f} times real time.",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="Each takes a minute.")
    parser.add_argument("--model", default="belt", help="For the demo.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, private_domain() as environment:
        os.environ.update(environment, ROS_HOME=home, XDG_STATE_HOME=home)
        replay(Path(home))
        demos(options.seeds, options.model)
