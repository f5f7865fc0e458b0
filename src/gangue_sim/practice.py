"""A cell whose camera, encoder and arm are drawn from a seed, and what an engineer does in it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gangue_sim.belt import Belt, BeltSettings, Phase
from gangue_sim.board import BoardRenderer, Placement
from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.commissioning import calibration
from gangue_sim.rendering.look import Look
from gangue_sim.scenario import load_scenario
from gangue_sorting.calibration import ArmBase, Calibration, MeasuredEncoder

ARM = "arm1"
START = 1_700_000_000.0
FRAME_RATE, ENCODER_RATE = 10, 100  # Hz
SPEED, ACCELERATION = 0.6, 0.5
LANES = (-0.34, 0.0, 0.34)
STAMP_JITTER = 0.0003  # s
TOUCH_NOISE = 0.0003  # m, along each axis
TAPE_STEP = 0.0005  # m to which the board is measured
# The printed marks A to D, as shares of the pattern's sides from its centre.
MARKS = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.3]])


class Frame(NamedTuple):
    stamp: float
    arrival: float
    grey: np.ndarray


class Count(NamedTuple):
    stamp: float
    arrival: float
    position: float


class PracticeCell:
    """`pattern` is the print, with a pixel for each cell."""

    def __init__(self, pattern: np.ndarray, seed: int) -> None:
        self._seed = seed
        uniform = np.random.default_rng([seed, 0]).uniform
        mounting = CameraSettings(
            elevation=uniform(1.4, 1.6),
            field_of_view=uniform(0.74, 0.8),
            pitch=uniform(-0.12, 0.12),
            roll=uniform(-0.04, 0.04),
            yaw=math.remainder(uniform(-0.06, 0.06) + math.pi * (uniform() < 0.5), math.tau),
            k1=uniform(-0.14, -0.04),
            k2=uniform(0.015, 0.04),
        )
        self.camera = camera = Camera(mounting)
        camera.K[:2, 2] = camera.principal_point = camera.principal_point + uniform(-12, 12, 2)
        self.scale = uniform(0.00005, 0.0003) * (1 if uniform() < 0.5 else -1)  # m for a count
        self.delay = uniform(0.005, 0.08)  # from the exposure to its stamp
        # An A3 print, which the printer has shrunk a little, and not evenly.
        self.sides = np.array([0.378, 0.270]) * uniform(0.96, 1) * uniform(0.998, 1.002, 2)
        self.thickness = round(uniform(0.003, 0.012), 3)
        self.arm_position = np.array([uniform(2.3, 2.7), uniform(0.7, 0.9), uniform(-0.3, 0.3)])
        tilt = uniform(-0.01, 0.01, 2)
        self.arm_rotation = Rotation.from_euler("xyz", [*tilt, uniform(-3, 3)]).as_matrix()
        look = Look(seed=seed, blur=0.6, motion_blur=0.5, noise=2.5)
        self._renderer = BoardRenderer(camera, look, pattern, *self.sides)
        self._parked = self._lying(self.arm_position[0], uniform(-0.1, 0.1), uniform(-0.3, 0.3))

    @property
    def truth(self) -> Calibration:
        scenario = load_scenario("nominal").model_copy(update={"camera": self.camera.settings})
        centred = calibration(scenario)
        cx, cy = self.camera.principal_point.tolist()
        base = ArmBase.from_matrix(self.arm_rotation, self.arm_position, frame=f"{ARM}_base")
        return Calibration(
            intrinsics=centred.intrinsics.model_copy(update={"cx": cx, "cy": cy}),
            camera_pose=centred.camera_pose,
            encoder=MeasuredEncoder(scale=self.scale),
            stamp_offset=-self.delay,
            arms={ARM: base},
        )

    @property
    def board_mm(self) -> str:
        """As a steel rule gives it."""
        sides = [*np.round(self.sides / TAPE_STEP) * TAPE_STEP, self.thickness]
        return "x".join(f"{side * 1000:g}" for side in sides)

    def held_board(self) -> Iterator[np.ndarray]:
        """Twice in each of 15 parts of the picture, tilted by 20 to 40 degrees."""
        uniform, camera = np.random.default_rng([self._seed, 1]).uniform, self.camera
        reach = np.array([camera.width, camera.height]) / 2 / camera.focal
        for across, down, _ in np.ndindex(5, 3, 2):
            ray = [*reach * ((across - 2) * 0.42, (down - 1) * 0.62), 1]
            centre = camera.position + camera.rotation @ ray * uniform(0.65, 0.95)
            tilt = uniform(0.35, 0.7) * np.exp(1j * uniform(0, math.tau))
            turn = Rotation.from_rotvec([tilt.real, tilt.imag, 0])
            axes = (turn * Rotation.from_euler("z", uniform(-0.5, 0.5))).as_matrix()
            yield self._renderer.render(Placement(centre, axes), 0.0)

    def riding_board(self, stop: bool = True) -> Iterator[Frame | Count]:
        """One ride in each lane. With `stop`, the belt halts midway through the middle one."""
        uniform = np.random.default_rng([self._seed, 2]).uniform
        first, last = self.camera.view
        lap = last - first + 0.2
        headings = uniform(-0.1, 0.1, len(LANES)) + math.pi * (uniform(size=len(LANES)) < 0.5)
        braking = SPEED**2 / ACCELERATION / 2
        phases = [((1.5 * lap - braking) / SPEED, 1), (0.5, 0), (100, 1)] if stop else []
        belt = _belt(phases)

        def place(time: float) -> Placement | None:
            ride, along = divmod(belt.travel(time), lap)
            if ride >= len(LANES):
                return None
            return self._lying(first - 0.1 + along, LANES[int(ride)], headings[int(ride)])

        return self._streams(belt, belt.time_reaching(len(LANES) * lap, 0) + 0.5, place)

    def board_to_arm(self) -> Iterator[Frame | Count]:
        """The board is put down under the camera, and rides until it is abreast of the arm."""
        distance = self._parked.centre[0]
        running = (distance - SPEED**2 / ACCELERATION) / SPEED
        belt = _belt([(1.5, 0), (running, 1), (100, 0)])

        def place(time: float) -> Placement:
            in_hand = max(0.5 - time, 0) * np.array([0.1, 0.3, 0.4])
            moved = in_hand + np.array([belt.travel(time) - distance, 0, 0])
            return Placement(self._parked.centre + moved, self._parked.axes)

        return self._streams(belt, 2.5 + running + 2 * SPEED / ACCELERATION, place)

    def touches(self) -> np.ndarray:
        """The marks of the parked board, as the arm reports them."""
        marks = self._parked.centre + MARKS * self.sides @ self._parked.axes[:, :2].T
        noise = np.random.default_rng([self._seed, 3]).normal(0, TOUCH_NOISE, marks.shape)
        return (marks + noise - self.arm_position) @ self.arm_rotation

    def _lying(self, x: float, y: float, heading: float) -> Placement:
        axes = Rotation.from_euler("z", heading).as_matrix()
        return Placement(np.array([x, y, self.thickness]), axes)

    def _streams(
        self, belt: Belt, seconds: float, place: Callable[[float], Placement | None]
    ) -> Iterator[Frame | Count]:
        jitter = np.random.default_rng([self._seed, 4]).normal
        for tick in range(round(seconds * ENCODER_RATE)):
            time = tick / ENCODER_RATE
            count = 50_000 + math.floor(belt.travel(time) / self.scale)
            yield Count(START + time, START + time + 0.001, float(count))
            if tick % (ENCODER_RATE // FRAME_RATE) == 0:
                time += 0.0037  # the camera is not in step with the encoder
                stamp = START + time + self.delay + jitter(0, STAMP_JITTER)
                grey = self._renderer.render(place(time), belt.travel(time))
                yield Frame(stamp, stamp + 0.004, grey)


def _belt(phases: Sequence[tuple[float, float]]) -> Belt:
    cycle = tuple(Phase(seconds=seconds, speed_factor=factor) for seconds, factor in phases)
    return Belt(BeltSettings(speed=SPEED, acceleration=ACCELERATION, cycle=cycle))
