"""A sorter under the reference camera, with lumps and a belt that a test lays out by hand."""

from dataclasses import replace

import numpy as np

from gangue_sim.boxes import DetectionSettings, SyntheticDetector
from gangue_sim.camera import Camera
from gangue_sim.commissioning import calibration, sorting_settings
from gangue_sim.lumps import Lump
from gangue_sim.scenario import changed, load_scenario
from gangue_sorting.sorter import Sorter
from gangue_sorting.values import Action, ArmState, ArmStatus, Frame, PickResult

START = 1_700_000_000.0
TICK = 0.05
NOMINAL = load_scenario("nominal")
CALIBRATION = calibration(NOMINAL)
CAMERA = Camera(NOMINAL.camera)


def lump(x=-0.5, y=0.1, size=(0.14, 0.1, 0.07), gangue=True):
    """An ellipsoid. `x` is in surface coordinates, so it is the lump's place at the start."""
    turns, rises = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(-1.57, 1.57, 13))
    ball = [np.cos(turns) * np.cos(rises), np.sin(turns) * np.cos(rises), 1 + np.sin(rises)]
    shape = np.stack(ball, axis=-1).reshape(-1, 3) * size / 2
    mass = np.prod(size) * np.pi / 6 * (2400 if gangue else 1400)
    return Lump(0, gangue, x, y, 0.0, *size, mass, 0, shape, shape[150:174, :2])


class Rig:
    """The arms say that they are ready, and report only what a test has them report."""

    def __init__(self, *lumps, run_id="a", calibrated=CALIBRATION, noise=0.3, **settings):
        self.settings = sorting_settings(changed(NOMINAL, {"sorter": settings}))
        self.sorter = Sorter(self.settings, calibrated, run_id)
        self.lumps = list(lumps) or [lump()]
        self.now, self.travel, self.speed, self.target_speed = START, 0.0, 0.6, 0.6
        self.arm_states = dict.fromkeys(self.settings.arms, ArmState.READY)
        self.edit_boxes = self.edit_frame = lambda given: given
        self.sent, self.committed, self.ended = [], [], []
        self.named = {}  # every fault and warning so far
        self._ticks = 0
        mistakes = DetectionSettings(noise=noise, missed=0, wrong_class=0)
        self._detector = SyntheticDetector(mistakes, CAMERA, seed=0)

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self._tick()
        return self

    def stand(self, seconds):
        """Like `run`, in longer ticks."""
        for _ in range(round(seconds / 0.2)):
            self.now += 0.2 - TICK
            self._tick()
        return self

    def until(self, condition, limit=15):
        for _ in range(round(limit / TICK)):
            if condition():
                return self
            self._tick()
        raise AssertionError(f"Still waiting after {limit} s. The sorter said: {self.named}")

    def report(self, pick, outcome):
        result = PickResult(self.now, pick.id, pick.revision, outcome)
        self.sorter.on_pick_result(pick.arm, result, self.now)

    def grasp(self, outcome):
        """Waits for the next pick to commit and to come due, and reports on it."""
        count = len(self.committed)
        pick = self.until(lambda: len(self.committed) > count).committed[count]
        self.until(lambda: self.travel >= pick.belt_travel).report(pick, outcome)
        return pick

    def error(self, pick, index=0):
        target = self.lumps[index]
        return np.hypot(pick.x - pick.belt_travel - target.x, pick.y - target.y)

    @property
    def status(self):
        return self.sorter.status(self.now)

    @property
    def tracked(self):
        return self.sorter.lumps(self.now).lumps

    @property
    def standing(self):
        """The last revision of each pick that is not cancelled."""
        latest = {pick.id: pick for pick in self.sent}
        return [pick for pick in latest.values() if pick.action == Action.PICK]

    @property
    def fates(self):
        return [(str(ended.outcome), str(ended.reason)) for ended in self.ended]

    def _tick(self):
        change = np.clip(self.target_speed - self.speed, -0.6 * TICK, 0.6 * TICK).item()
        self.travel += (self.speed + change / 2) * TICK
        self.speed += change
        self.now += TICK
        self._ticks += 1
        sorter, now = self.sorter, self.now
        sorter.on_encoder(now, self.travel / NOMINAL.encoder.scale, now)
        for arm, state in self.arm_states.items():
            sorter.on_arm_status(arm, ArmStatus(now, state), now)
        if self._ticks % 2:
            in_view = [each for each in self.lumps if abs(each.x + self.travel) < 1.5]
            boxes = self.edit_boxes(self._detector(in_view, self.travel))
            if frame := self.edit_frame(Frame(now, boxes, (CAMERA.width, CAMERA.height))):
                sorter.on_frame(frame, now)
        step, status = sorter.step(now), self.status
        self.sent += step.picks
        self.committed += step.committed
        self.ended += step.ended
        if self._ticks > 1:
            self.named |= {each.code: each.message for each in (*status.faults, *status.warnings)}


def relabelled(*hypotheses):
    return lambda boxes: [replace(box, hypotheses=hypotheses) for box in boxes]
