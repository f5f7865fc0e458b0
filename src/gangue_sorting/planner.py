"""Keeps a plan up to date, doing a bounded amount of work in each step."""

import math

from gangue_sorting.arms import Arm
from gangue_sorting.motion import ArmAt, Belt, Job
from gangue_sorting.policies import POLICIES, Plan, Problem, Search
from gangue_sorting.settings import PlanningSettings

WORK_PER_STEP = 2400  # a millisecond or two
THINKING_TIME = 0.15  # s that a search may take, for which the old plan stands
REPLAN_PERIOD = 1.5  # s, for estimates that drift
SPEED_CHANGE = 0.03  # m/s


class Planner:
    def __init__(self, settings: PlanningSettings, arms: list[Arm]) -> None:
        self.plan: Plan = [[] for _ in arms]
        self.is_stale = False
        self._policy, self._lead, self._arms = POLICIES[settings.policy], settings.commit_lead, arms
        self._search: Search | None = None
        self._kept: Plan = []
        self._planned_for = Belt(-math.inf, 0.0, 0.0, 0.0)

    def clear(self) -> None:
        self.plan, self._search, self.is_stale = [[] for _ in self._arms], None, True

    def think(self, jobs: dict[int, Job], taken: set[int], belt: Belt) -> bool:
        """Returns whether there is a new plan. `taken` lumps have firm picks."""
        if self._search is None:
            last = self._planned_for
            drifted = belt.time - last.time > REPLAN_PERIOD
            if not (self.is_stale or drifted or abs(belt.speed - last.speed) > SPEED_CHANGE):
                return False
            self.is_stale, self._planned_for = False, belt
            self._search = self._policy(self._problem(jobs, taken, belt))
        work = 0
        try:
            while work < WORK_PER_STEP:
                work += next(self._search)
        except StopIteration as finished:
            self.plan = [kept + new for kept, new in zip(self._kept, finished.value, strict=True)]
            self._search = None
            return True
        return False

    def _problem(self, jobs: dict[int, Job], taken: set[int], belt: Belt) -> Problem:
        earliest = belt.time + self._lead + THINKING_TIME
        free, promised, self._kept = [], {}, []
        for index, arm in enumerate(self._arms):
            at = arm.free(belt)
            self._kept.append([])
            for pick in arm.offered:
                serial = pick.lump.serial
                promised[serial] = index
                if pick.target.commit_time < earliest and serial in jobs:
                    at = pick.foresee(at, belt)
                    self._kept[-1].append(serial)
            # An arm that waits for a standing belt is free after everything else has passed.
            free.append(ArmAt(min(max(at.time, earliest), belt.time + 3600), at.x))
        closed = taken.union(*self._kept)
        open_jobs = [job for serial, job in jobs.items() if serial not in closed]
        open_jobs.sort(key=lambda job: -job.surface_x)
        return Problem([arm.motion for arm in self._arms], free, open_jobs, belt, promised)
