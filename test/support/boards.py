"""Recordings of a board's corners, projected by the simulator's camera with no rendering."""

import numpy as np
from scipy.spatial.transform import Rotation

from gangue_calibration.corners import Corners
from gangue_calibration.recording import Reading, Recording, Sighting
from gangue_sim.belt import Belt, BeltSettings, Phase
from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.commissioning import calibration
from gangue_sim.scenario import load_scenario
from gangue_sorting.calibration import BoardSize
from gangue_sorting.camera import Camera as SortersCamera

BOARD = BoardSize(length=0.378, width=0.27, thickness=0.01)
START, SCALE, DELAY, LAP = 1_700_000_000, 0.0002, 0.03, 2.6
STEADY, STOPPING = [(100, 1)], [(5.9, 1), (0.5, 0), (100, 1)]
_CORNERS = 0.054 * np.array([(x - 2.5, 1.5 - y, 0) for y in range(4) for x in range(6)])


class Rig:
    def __init__(self, noise=0.06, **mounting):
        self.camera = Camera(CameraSettings(**mounting))
        scenario = load_scenario("nominal").model_copy(update={"camera": self.camera.settings})
        self.truth = calibration(scenario)
        self.lens = self.truth.intrinsics
        self._noise, self.rng = noise, np.random.default_rng(0)

    def see(self, centre, heading=0.0, tilt=(0.0, 0.0), stretch=1.0):
        turn = Rotation.from_rotvec([*tilt, 0]) * Rotation.from_euler("z", heading)
        pixels = self.camera.project(turn.apply(_CORNERS * [stretch, 1, 1]) + centre)
        pixels += self.rng.normal(0, self._noise, pixels.shape)
        ids = np.flatnonzero(((pixels > 15) & (pixels < (1265, 705))).all(axis=1))
        return Corners(ids, pixels[ids]) if len(ids) >= 12 else None

    def record(self, phases, seconds, view, delay=DELAY, jitter=0.0, count=lambda x: x / SCALE):
        """`view` gives the corners at a time and a travel, and `count` the encoder's reading."""
        cycle = tuple(Phase(seconds=held, speed_factor=factor) for held, factor in phases)
        belt, recording = Belt(BeltSettings(cycle=cycle)), Recording(size=(1280, 720))
        times = np.arange(0, seconds, 0.02)
        recording.readings["belt"] = [
            Reading(round(count(belt.travel(time))), START + time, START + time) for time in times
        ]
        for time in times[::5] + 0.007:
            recording.frames += 1
            if corners := view(time, belt.travel(time)):
                stamp = START + time + delay + self.rng.normal(0, jitter)
                recording.sightings.append(Sighting(corners, stamp, START + time + 0.04))
        return recording

    def rides(self, lanes=(-0.33, 0.0, 0.33), phases=STOPPING, wander=0.0, **options):
        def view(time, travel):
            ride, along = int(travel // LAP), travel % LAP - LAP / 2
            if 0 <= ride < len(lanes):
                lane = lanes[ride] + wander * np.sin(2 * travel)
                return self.see((along, lane, BOARD.thickness), heading=0.2 + 2 * ride)
            return None

        return self.record(phases, len(lanes) * LAP / 0.6 + 2.5, view, **options)


def worst_error(found, camera, heights=(0.0,)):
    """Where the sorter would put points on a 1 m belt, against where the simulator has them."""
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-2, 2, 81), np.linspace(-0.5, 0.5, 11))
    )
    sorters, worst = SortersCamera(found), 0.0
    for height in heights:
        pixels = camera.project(np.column_stack([x, y, np.full(len(x), height)]))
        inside = ((pixels > 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        placed = sorters.lift(sorters.on_belt(pixels[inside] + 0.5), height)
        worst = max(worst, np.abs(placed - (x + 1j * y)[inside]).max())
    return worst
