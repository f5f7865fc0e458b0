"""Ledgers with known contents."""

from contextlib import closing

from gangue_sorting.ledger import Ledger, LedgerSettings
from gangue_sorting.values import LumpOutcome, Outcome, Reason


def ended(time, reason="picked", *, mass=2.0, arm="", arm_seconds=0.0):
    class_name, outcome = {
        "picked": ("gangue", "removed"),
        "no_feedback": ("gangue", "unconfirmed"),
        "coal": ("coal", "passed"),
        "unknown_class": ("unknown", "passed"),
    }.get(reason, ("gangue", "missed"))
    fate, size = (Outcome(outcome), Reason(reason)), (0.13, 0.1, 0.08)
    return LumpOutcome(f"lump-{time}", time, class_name, 0.9, mass, size, *fate, arm, arm_seconds)


def write_ledger(path, outcomes, *, run_id="run", arms=(), **settings):
    with closing(Ledger(LedgerSettings(path=str(path), **settings), "", run_id, arms)) as ledger:
        ledger.record(outcomes)
    return ledger
