"""Times `gangue report` over a ledger of a million lumps, from the command's start to its exit."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from gangue_sorting.ledger import Ledger, LedgerSettings
from gangue_sorting.values import COAL, GANGUE, LumpOutcome, Outcome, Reason

ARMS = ("arm1", "arm2")
LUMPS_PER_SECOND = 5.5
LUMPS_PER_RUN = 50_000
FATES = {
    (COAL, Outcome.PASSED, Reason.COAL): 75,
    (GANGUE, Outcome.REMOVED, Reason.PICKED): 20,
    (GANGUE, Outcome.MISSED, Reason.ARMS_BUSY): 3.5,
    (GANGUE, Outcome.MISSED, Reason.BLOCKED): 1,
    (GANGUE, Outcome.MISSED, Reason.PICK_FAILED): 0.5,
}


def outcomes(count: int) -> Iterator[LumpOutcome]:
    rng = random.Random(0)
    start = time.time() - count / LUMPS_PER_SECOND
    for index, fate in enumerate(rng.choices(list(FATES), list(FATES.values()), k=count)):
        class_name, outcome, reason = fate
        arm = rng.choice(ARMS) if reason in (Reason.PICKED, Reason.PICK_FAILED) else ""
        stamp, mass = start + index / LUMPS_PER_SECOND, rng.lognormvariate(0, 1)
        size, seconds = (0.13, 0.1, 0.08), 1.46 * bool(arm)
        yield LumpOutcome(
            f"5f3a9c1e-{index}", stamp, class_name, 0.9, mass, size, outcome, reason, arm, seconds
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lumps", type=int, default=1_000_000)
    count = parser.parse_args().lumps
    with tempfile.TemporaryDirectory() as folder:
        path, lumps = Path(folder, "ledger.sqlite"), outcomes(count)
        while batch := list(islice(lumps, LUMPS_PER_RUN)):
            with closing(Ledger(LedgerSettings(path=str(path)), "", batch[0].id, ARMS)) as ledger:
                ledger.record(batch)
        print(f"{count:,} lumps, {path.stat().st_size / 1e6:.0f} MB")
        for options in ([], ["--csv", "report.csv"], ["--html", "report.html"]):
            command = [sys.executable, "-m", "gangue_cli", "report", str(path), *options]
            before, started = os.times(), time.perf_counter()
            printed = subprocess.check_output(command, cwd=folder, text=True)
            wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
            if f"{count:,}" not in printed:
                sys.exit(f"The report does not hold every lump:\n{printed}")
            print(f"{' '.join(['gangue report', *options]):34}{wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
