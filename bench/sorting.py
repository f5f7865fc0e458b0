"""The sorter's results in the simulated cell, over seeds that were not used in tuning.

Intervals are 95% ones, from resampling the seeds. Runs that share a seed share their lumps and
detections, which are made once.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gangue_sim.boxes import SyntheticDetector
from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sim.offline import OfflineRun
from gangue_sim.scenario import Scenario, changed, load_scenario
from gangue_sorting.values import Detection

BASELINES = ("fifo", "heaviest", "spt")  # the last, which is far from the best, over fewer seeds
TARGETS = ("full-load", "nominal", "stop-and-go")
OTHERS = ("no-height", "overload", "arm-failure", "fast-belt")  # over fewer seeds
FAULTS = ("wrong_picks", "double_picks", "late_picks")
Run = dict[str, Any]


class SharedDetector:
    """The arms work beyond the view, so every policy is shown the same frames."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self._detector = SyntheticDetector(scenario.detections, Camera(scenario.camera), seed)
        self._frames: dict[float, list[Detection]] = {}

    def __call__(self, lumps: Sequence[Lump], travel: float) -> list[Detection]:
        if travel not in self._frames:
            self._frames[travel] = self._detector(lumps, travel)
        return self._frames[travel]


def simulate(row: str, seed: int, seconds: float | None, baselines: Sequence[str]) -> list[Run]:
    scenario = load_scenario("nominal" if row == "no-height" else row)
    tracking = {"height_correction": row != "no-height"}
    detector = SharedDetector(scenario, seed) if row == "full-load" else None
    runs = []
    for policy in ("lookahead", *(baselines if row == "full-load" else ())):
        told = {"sorter": {"planning": {"policy": policy}, "tracking": tracking}}
        started = time.process_time()
        run = OfflineRun(changed(scenario, told), seed, detector=detector)
        run.run(seconds or scenario.seconds)
        cpu = time.process_time() - started
        runs.append({"row": row, "policy": policy, "seed": seed, "cpu": cpu, **run.summary()})
    return runs


def interval(form: str, top: Sequence[float], bottom: Sequence[float] | None = None) -> str:
    """The ratio of two sums over the seeds, or the mean of one."""
    pairs = np.array([top, bottom or [1] * len(top)], float)
    draws = np.random.default_rng(0).integers(len(top), size=(10_000, len(top)))
    tops, bottoms = pairs[:, draws].sum(axis=2)
    low, high = np.percentile(tops / bottoms, [2.5, 97.5])
    return f"{pairs[0].sum() / pairs[1].sum():{form}} ({low:{form}} to {high:{form}})"


def print_results(runs: list[Run]) -> None:
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run["row"], run["policy"]), []).append(run)
    missed = {}
    for (row, policy), group in groups.items():

        def each(key: str, group: list[Run] = group) -> list[float]:
            return [run[key] for run in group]

        pickable, gangue = ([r["lumps"][k]["kg"] for r in group] for k in ("pickable", "gangue"))
        missed[row, policy] = kg = (np.array(each("gangue_mass_missed")) * pickable).tolist()
        all_kg = (np.array(each("all_gangue_mass_missed")) * gangue).tolist()
        counts = ("picks", "coal_picked", "failed_picks", *FAULTS)
        findings = sorted({code for run in group for code in run["sorter"]["findings"]})
        print(
            f"{row}, {policy}: {len(group)} seeds of {group[0]['seconds']:g} s\n"
            f"  pickable gangue mass missed  {interval('.2%', kg, pickable)}\n"
            f"  all gangue mass missed       {interval('.2%', all_kg, gangue)}\n"
            f"  pick error p95, mm           {interval('.1f', each('pick_error_mm_p95'))}\n"
            f"  {', '.join(f'{key} {sum(each(key))}' for key in counts)}\n"
            f"  findings: {', '.join(findings) or 'none'}"
        )
        if policy == "lookahead":
            print(f"  {sum(each('seconds')) / sum(each('cpu')):.0f}x real time, by CPU time")
    for policy in BASELINES if ("full-load", "lookahead") in missed else ():
        theirs = missed["full-load", policy]
        share = interval(".1%", missed["full-load", "lookahead"][: len(theirs)], theirs)
        print(f"full-load: lookahead misses {share} of what {policy} does")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=TARGETS + OTHERS, help="scenarios, or no-height")
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=20, help=f"for {', '.join(TARGETS)}")
    parser.add_argument("--other-seeds", type=int, default=4, help="for the other rows")
    parser.add_argument("--seconds", type=float, help="instead of each scenario's 600")
    parser.add_argument("--log", type=Path, help="keeps each run, so that the bench can resume")
    options = parser.parse_args()
    log, runs = options.log, []
    lines = log.read_text().splitlines() if log and log.exists() else []
    done = {(batch[0]["row"], batch[0]["seed"]): batch for batch in map(json.loads, lines)}
    for row in options.rows:
        count = options.seeds if row in TARGETS else options.other_seeds
        for seed in range(options.first_seed, options.first_seed + count):
            if (row, seed) not in done:
                early = seed < options.first_seed + options.other_seeds
                baselines = BASELINES if early else BASELINES[:-1]
                done[row, seed] = simulate(row, seed, options.seconds, baselines)
                if log:
                    with log.open("a") as file:
                        print(json.dumps(done[row, seed]), file=file)
            runs += done[row, seed]
    print_results(runs)


if __name__ == "__main__":
    main()
