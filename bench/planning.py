"""How near the planner comes to the best plan, and how long a frame takes on a crowded belt."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from gangue_sim.offline import OfflineRun
from gangue_sim.scenario import Scenario, changed, load_scenario

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.plans import best_mass, planned_mass, random_problem, solve

WARM_UP = 18.0  # s, until lumps have reached the last arm


class TimedRun(OfflineRun):
    """Times the sorter alone: one frame, and the step after it."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        super().__init__(scenario, seed)
        self.milliseconds: list[float] = []
        self.boxes: list[int] = []

    def exchange_heartbeats(self) -> None:
        """Without a step, so that all of the sorter's work is charged to frames."""
        for arm, arm_status in self.cell.arm_statuses():
            self.sorter.on_arm_status(arm, arm_status, self.now)
        status = self.sorter.status(self.now)
        self.cell.on_heartbeat(status.stamp, status.belt_travel)

    def deliver_frame(self) -> None:
        frame, results = self.exposed.popleft(), self.cell.take_results()
        started = time.thread_time()
        self.sorter.on_frame(frame, self.now)
        for arm, result in results:
            self.sorter.on_pick_result(arm, result, self.now)
        step = self.sorter.step(self.now)
        self.milliseconds.append(1000 * (time.thread_time() - started))
        self.boxes.append(len(frame.detections))
        for pick in step.picks:
            self.cell.on_pick(pick)


def crowded(zoom: int, gangue_per_second: float) -> Scenario:
    """Four arms, and small lumps. A larger belt gets a larger camera, with pixels of one size."""
    reach = {"zone_min_y": -zoom / 2, "zone_max_y": zoom / 2, "chute_y": zoom / 2 + 0.2}
    starts = [1 + zoom + 1.6 * index for index in range(4)]
    changes = {
        "gangue_per_second": gangue_per_second,
        "belt": {"width": zoom},
        "lumps": {"median_length": 0.055, "min_length": 0.03, "length_sigma": 0.25},
        "camera": {"elevation": 1.5 * zoom, "width": 1280 * zoom, "height": 720 * zoom},
        "arms": {
            f"arm{number}": {"zone_start_x": x, "zone_end_x": x + 1, **reach}
            for number, x in enumerate(starts, 1)
        },
    }
    return changed(load_scenario("nominal"), changes)


def time_frames(scenario: Scenario, seed: int, seconds: float, warm_up: float) -> float:
    run = TimedRun(scenario, seed)
    run.run(warm_up)
    first = len(run.boxes)
    run.run(seconds)
    times = run.milliseconds[first:]
    mean, p99 = np.mean(times), float(np.percentile(times, 99))
    print(
        f"{np.mean(run.boxes[first:]):.0f} boxes a frame, 4 arms, {len(times)} frames, "
        f"{run.cell.score()['picks']} picks, ending {run.sorter.status(run.now).state.name}: "
        f"mean {mean:.2f} ms, p99 {p99:.2f} ms, longest {max(times):.2f} ms of CPU"
    )
    return p99


def compare_plans(seeds: range) -> None:
    problems = [random_problem(seed) for seed in seeds]
    best = np.array([best_mass(problem) for problem in problems])
    for policy in ("lookahead", "heaviest", "fifo", "spt"):
        planned = np.array([planned_mass(problem, solve(policy, problem)) for problem in problems])
        short = 1 - planned[best > 0] / best[best > 0]
        margin = 1.96 * short.std(ddof=1) / np.sqrt(len(short))
        print(
            f"{policy:10} short of the best plan by {short.mean():.2%} ± {margin:.2%}, at worst "
            f"{short.max():.1%}, and by over 2% in {(short > 0.02).sum()} of {len(short)} cases"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--cases", type=int, default=500, help="of 9 lumps; 0 to leave them out")
    parser.add_argument("--seconds", type=float, default=40, help="timed; 0 to leave that out")
    options = parser.parse_args()
    seed, seconds = options.first_seed, options.seconds
    if options.cases:
        compare_plans(range(seed, seed + options.cases))
    if seconds:
        few = time_frames(crowded(1, 14.5), seed, seconds, WARM_UP)
        many = time_frames(crowded(3, 50), seed, seconds / 4, WARM_UP + 7)
        print(f"Ten times the lumps take {many / few:.1f} times as long")


if __name__ == "__main__":
    main()
