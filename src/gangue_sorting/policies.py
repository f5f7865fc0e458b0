"""Which arm takes which lumps, in what order.

A policy is a generator. It yields the work that it has just done, so that the sorter can spread a
large plan over several steps without reading a clock, and it returns each arm's lumps in order.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter

from gangue_sorting.motion import ArmAt, ArmMotion, Belt, Grasp, Job

SPARE = 0.04  # s that a planned pick keeps in hand at the end of its window
BEAM_WIDTHS = (8, 96)
BEAM_BUDGET = 1500  # its width times the lumps times the arms
SAME_TIME = 0.07  # s within which arms come free equally soon
RETURN_TIME = 0.3  # s that an arm may need on top, from the far end of its chute
JOBS_PER_ARM = 20  # the most valuable ones: several times what an arm can pick of those in sight
UPSTREAM_BONUS = 0.005  # for each arm further down, which could try again after a failure
STEADY_BONUS = 0.01  # for leaving a pick with the arm that has been told of it
TIME_PRICE = 0.35  # for each cycle that an arm is kept busy, of the mean value of the next
COMING = 6  # lumps
GRASP_WORK = 3  # timing a grasp, in units of comparing two plans

Plan = list[list[int]]
Search = Generator[int, None, Plan]


@dataclass(frozen=True, slots=True)
class Problem:
    arms: Sequence[ArmMotion]  # upstream first
    free: Sequence[ArmAt]
    jobs: Sequence[Job]  # downstream first
    belt: Belt
    promised: dict[int, int] = field(default_factory=dict)  # the arm that has each job's pick


def by_rule(priority: Callable[[Job, Grasp], float], problem: Problem) -> Search:
    """Each arm, as it comes free, takes the best lump that it can reach without waiting.

    If there is none, it takes the next to arrive. What it leaves goes to the next arm.
    """
    plan: Plan = []
    taken: set[int] = set()
    for index, (arm, at) in enumerate(zip(problem.arms, problem.free, strict=True)):
        waiting = [job for job in problem.jobs if job.values[index] and job.serial not in taken]
        plan.append([])
        while waiting and len(plan[-1]) < JOBS_PER_ARM:
            ready: list[tuple[Job, Grasp]] = []
            looked_at = 0
            for job in waiting:
                grasp = arm.grasp(at, job, problem.belt, SPARE)
                if grasp and grasp.departure > at.time and ready:
                    break
                looked_at += 1
                if grasp:
                    ready.append((job, grasp))
                    if grasp.departure > at.time:
                        break
            yield GRASP_WORK * looked_at
            if not ready:
                break
            best, grasp = min(ready, key=lambda option: priority(*option))
            plan[-1].append(best.serial)
            taken.add(best.serial)
            waiting = [job for job, _ in ready if job is not best] + waiting[looked_at:]
            at = grasp.then
    return plan


def lookahead(problem: Problem) -> Search:
    """Plans all arms together for the most expected mass, by a beam search down the belt.

    Each lump in turn goes to one of the arms or to none. Partial plans are ranked by their value,
    less a price on the time for which they keep arms from the lumps that follow.
    """
    arms, belt = problem.arms, problem.belt
    jobs = _most_valuable(problem.jobs, JOBS_PER_ARM * len(arms))
    if not jobs:
        return [[] for _ in arms]
    width = min(max(BEAM_BUDGET // (len(jobs) * len(arms)), BEAM_WIDTHS[0]), BEAM_WIDTHS[1])
    worths = [max(job.values) for job in jobs]
    paces = [TIME_PRICE / arm.cycle_time(0.0) for arm in arms]
    # A partial plan: its rank, value, each arm's state, and its picks as a linked list.
    beam: list[tuple[float, float, tuple[ArmAt, ...], tuple | None]]
    beam = [(0.0, 0.0, tuple(problem.free), None)]
    for done, (job, following) in enumerate(zip(jobs, [*jobs[1:], jobs[-1]], strict=True), 1):
        coming = worths[done : done + COMING]
        prices = [pace * sum(coming) / COMING for pace in paces]
        needed = [_needed_from(arm, following, belt) for arm in arms]
        values = _values(job, problem)
        grasps: list[dict[ArmAt, Grasp | None]] = [{} for _ in arms]
        grown = []
        for _, value, free, picks in beam:
            costs = [p * max(0.0, at[0] - t) for p, at, t in zip(prices, free, needed, strict=True)]
            rank = value - sum(costs)
            grown.append((rank, value, free, picks))
            for index, gain in values:
                known, at = grasps[index], free[index]
                if at not in known:
                    known[at] = arms[index].grasp(at, job, belt, SPARE)
                if grasp := known[at]:
                    cost = prices[index] * max(0.0, grasp.then[0] - needed[index]) - costs[index]
                    after = (*free[:index], grasp.then, *free[index + 1 :])
                    grown.append((rank + gain - cost, value + gain, after, (index, job, picks)))
        yield len(beam) * len(arms) + len(grown) + GRASP_WORK * sum(map(len, grasps))
        grown.sort(key=itemgetter(0), reverse=True)
        idle = [time - RETURN_TIME for time in needed]
        distinct: dict[tuple[float, ...], tuple] = {}
        for partial_plan in grown:
            waits = zip(partial_plan[2], idle, strict=True)
            key = tuple([(at[0] - t) // SAME_TIME if at[0] > t else -1 for at, t in waits])
            distinct.setdefault(key, partial_plan)
            if len(distinct) == width:
                break
        beam = list(distinct.values())
    plan: Plan = [[] for _ in arms]
    picks = max(beam, key=itemgetter(1))[3]
    while picks:
        index, job, picks = picks
        plan[index].insert(0, job.serial)
    return plan


def _most_valuable(jobs: Sequence[Job], count: int) -> Sequence[Job]:
    if len(jobs) <= count:
        return jobs
    best = sorted(jobs, key=lambda job: -max(job.values))[:count]
    return sorted(best, key=lambda job: -job.surface_x)


def _values(job: Job, problem: Problem) -> list[tuple[int, float]]:
    promised = problem.promised.get(job.serial)
    last = len(job.values) - 1
    return [
        (arm, value * (1 + UPSTREAM_BONUS * (last - arm) + STEADY_BONUS * (arm == promised)))
        for arm, value in enumerate(job.values)
        if value
    ]


def _needed_from(arm: ArmMotion, job: Job, belt: Belt) -> float:
    """About when the arm would set off to meet this lump at the start of its zone."""
    if belt.speed <= 0:
        return belt.time
    entry = belt.time + (arm.start_x - job.surface_x - belt.travel) / belt.speed
    return entry - arm.move_time(abs(arm.chute_y - job.y))


POLICIES: dict[str, Callable[[Problem], Search]] = {
    "lookahead": lookahead,
    "fifo": partial(by_rule, lambda job, grasp: -job.surface_x),
    "spt": partial(by_rule, lambda job, grasp: grasp.then.time),
    "heaviest": partial(by_rule, lambda job, grasp: -job.mass),
}
