"""The safety rules, as checks on what sorters send and on what the arms then find."""

from collections.abc import Mapping
from typing import Any

from gangue_sorting.values import Action, CellState, CellStatus, PickResult, PickTarget, Step

ARM_SILENCE = 1.0  # s


class Violation(AssertionError):
    """A safety rule was broken."""


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Violation(rule)


class Invariants:
    def __init__(self) -> None:
        self._latest: dict[str, PickTarget] = {}
        self._open: dict[str, PickTarget] = {}  # neither cancelled nor reported
        self._ended: set[str] = set()
        self._heard: dict[str, float] = {}

    def heard(self, arm: str, now: float) -> None:
        self._heard[arm] = now

    def reported(self, result: PickResult) -> None:
        self._open.pop(result.id, None)

    def check(self, step: Step, status: CellStatus, is_second: bool, now: float) -> None:
        """`now` is the true time, which the status's stamp need not be."""
        for pick in step.picks:
            last = self._latest.get(pick.id)
            require(pick.revision == (last.revision + 1 if last else 1), "An id is never reused")
            if last:
                require(last.action == Action.PICK, "A cancel is final")
                require((last.arm, last.lump_id) == (pick.arm, pick.lump_id), "An id is one pick")
            self._latest[pick.id] = pick
            self._open.pop(pick.id, None)
            if pick.action == Action.PICK:
                require(status.state == CellState.PICKING, "No pick in a fault, or if disabled")
                require(not is_second, "A second sorter sends no pick")
                self._check_pick(pick, last, now)
                self._open[pick.id] = pick
        for lump in step.ended:
            require(lump.id not in self._ended, "A lump has one outcome")
            self._ended.add(lump.id)

    def check_stopped(self, status: CellStatus, codes: set[str]) -> None:
        """For a fault that should be known by now, under one of `codes`."""
        named = {fault.code for fault in status.faults}
        require(named & codes, f"A fault is named within 1 s, but the faults are {named or 'none'}")
        waiting = [
            pick.id
            for pick in self._open.values()
            if pick.id.startswith(f"{status.run_id}-") and pick.grasp_time > status.stamp
        ]
        require(not waiting, f"A fault cancels the open picks, but not {waiting}")

    def forget_open_picks(self) -> None:
        """Their times mean nothing once the clock has stepped."""
        self._open.clear()

    @staticmethod
    def check_score(score: Mapping[str, Any]) -> None:
        require(not score["double_picks"], "No lump is picked twice")
        require(not score["wrong_picks"], "No arm is sent more than 50 mm from a lump")

    def _check_pick(self, pick: PickTarget, last: PickTarget | None, now: float) -> None:
        require(pick.stamp <= pick.commit_time < pick.grasp_time, "A pick's times lie ahead")
        require(pick.window_start_x <= pick.x <= pick.window_end_x, "A pick is in its window")
        require(not last or pick.stamp < last.commit_time, "A committed pick is not revised")
        require(pick.lump_id not in self._ended, "A lump that has ended gets no pick")
        silence = now - self._heard.get(pick.arm, now)
        require(silence < ARM_SILENCE, "A silent arm gets no pick")
