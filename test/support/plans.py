"""Small planning problems, and their best plans by exhaustive search."""

import itertools
import random

from gangue_sorting.motion import ArmAt, ArmMotion, Belt, Job
from gangue_sorting.policies import POLICIES, SPARE, Problem
from gangue_sorting.settings import ArmSettings


def random_problem(seed, lumps=9):
    """One to three reference arms, some of them busy, under one to three times their full load."""
    rng = random.Random(seed)
    starts = [2.0, 3.6, 5.2][: rng.choice([1, 2, 2, 3])]
    arms = [ArmMotion(ArmSettings(zone_start_x=x, zone_end_x=x + 1)) for x in starts]
    free = [ArmAt(rng.uniform(0, 1.5), arm.start_x + rng.random()) for arm in arms]
    speed = rng.choice([0.3, 0.6, 0.6, 1.5])
    per_metre = rng.uniform(1, 3) * 0.685 * len(arms) / speed
    x, jobs = rng.uniform(1, starts[-1]), []
    for serial in range(lumps):
        x -= rng.expovariate(per_metre)
        mass = min(rng.lognormvariate(0, 1.05), 30)
        jobs.append(Job(serial, x, rng.uniform(-0.45, 0.45), mass, (mass,) * len(arms)))
    return Problem(arms, free, jobs, Belt(0.0, 0.0, speed, speed))


def solve(policy, problem):
    search = POLICIES[policy](problem)
    try:
        while True:
            next(search)
    except StopIteration as finished:
        return finished.value


def planned_mass(problem, plan):
    """Fails if the plan takes a lump twice, or holds a pick that its arm cannot make."""
    jobs, mass = {job.serial: job for job in problem.jobs}, 0.0
    for arm, at, serials in zip(problem.arms, problem.free, plan, strict=True):
        for serial in serials:
            job = jobs.pop(serial)
            at = arm.grasp(at, job, problem.belt, SPARE).then
            mass += job.mass
    return mass


def best_mass(problem):
    """Over every way to share the lumps among the arms, and every order for each arm."""
    unions = {0}
    for arm, at in zip(problem.arms, problem.free, strict=True):
        own = set(_pickable_sets(problem, arm, at, 0))
        unions = {one | other for one, other in itertools.product(unions, own) if not one & other}
    return max(sum(job.mass for job in problem.jobs if taken >> job.serial & 1) for taken in unions)


def _pickable_sets(problem, arm, at, taken):
    yield taken
    for job in problem.jobs:
        if not taken >> job.serial & 1 and (grasp := arm.grasp(at, job, problem.belt, SPARE)):
            yield from _pickable_sets(problem, arm, grasp.then, taken | 1 << job.serial)
