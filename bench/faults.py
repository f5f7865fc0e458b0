"""Plays random sequences of faults against the cores, and checks the safety rules."""

import argparse
import itertools
import sys
import time
from collections import Counter

from gangue_sim.fault_sequences import FaultSequences
from gangue_sim.invariants import Violation

SEQUENCES_PER_CELL = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--no-faults", action="store_true", help="for comparison")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    for seed in itertools.count(options.first_seed):
        if totals["sequences"] >= options.sequences:
            break
        cell = FaultSequences(seed)
        try:
            for _ in range(min(SEQUENCES_PER_CELL, options.sequences - totals["sequences"])):
                totals["sequences"] += 1
                cell.play([] if options.no_faults else None)
        except Violation as violation:
            totals["violations"] += 1
            print(violation, flush=True)
        score = cell.run.cell.score()
        totals.update(faults=cell.kinds.total(), picks=score["picks"], coal=score["coal_picked"])
        totals.update(pickable=cell.pickable_kg, missed=cell.missed_kg)
        print(f"{totals['sequences']} sequences", end="\r", file=sys.stderr, flush=True)
    print(
        f"{totals['sequences']} sequences, {totals['faults']} faults, {totals['picks']} picks, "
        f"{totals['coal']} on coal, {totals['violations']} violations, "
        f"{time.process_time():.0f} s of CPU. The healthy periods missed "
        f"{totals['missed'] / totals['pickable']:.1%} of their pickable gangue mass."
    )
    sys.exit(bool(totals["violations"]))


if __name__ == "__main__":
    main()
