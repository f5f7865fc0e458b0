"""Every confirmed lump, from its first sightings to its one outcome, and why it can't be picked."""

import cmath
import math
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

from gangue_sorting.boxes import CLASS_NAMES, COAL_VOTE, GANGUE_VOTE
from gangue_sorting.camera import Camera
from gangue_sorting.grip import DIRECTIONS, Footprints, Grip, best_grips
from gangue_sorting.motion import Job
from gangue_sorting.scale import LEAST, ScaleCheck
from gangue_sorting.settings import ArmSettings, SortingSettings
from gangue_sorting.shape import Shapes, measure, overlapping
from gangue_sorting.tracker import Tracker
from gangue_sorting.values import Reason

VANISHED_AFTER = 8  # frames in a row that should have shown it
LEAST_HIT_SHARE = 0.25
MOST_CONTESTED_SHARE = 0.6
MOST_SCALE_ERROR = 0.015  # a lump that seems taller than this explains has rolled or slid
LEAST_RIDE = 2.5  # gates: a box that stays where it is can hold a track for two
PARALLAX_RIDE = 0.3  # of the camera's height, after which a lump's own height is measured
SAME_SPOT = 0.6  # of the distance at which two lumps touch: nearer boxes share a lump
NEIGHBOURS = 8
NEIGHBOUR_RANGE = 0.08  # m beyond a finger, for the margins and the doubt
GRIPS_AT_ONCE = 4  # and one more for every 200 lumps


@dataclass(slots=True, eq=False)
class Tracked:
    serial: int
    centre: complex = 0j  # in surface coordinates
    halves: tuple[float, float] = (0.0, 0.0)  # along the image's axes
    height: float = 0.0
    class_index: int = 0
    confidence: float = 0.0
    mass: float = 0.0
    gangue_chance: float = 0.0
    gangue_mass: float = 0.0
    gain: float = 0.0  # expected kilograms of gangue, less the weighted loss of coal
    evidence: int = 0  # changes whenever its track does
    settled: bool = False  # it has left the view
    oversize: Reason | None = None
    veto: Reason | None = None  # why no arm should have it, whatever its neighbours
    grips: list[Grip | None] = field(default_factory=list)  # for each arm
    grips_due: bool = True
    gripped_at: int = 0  # its evidence then
    neighbours: tuple[int, ...] = ()
    part_of: int = 0  # a stronger track on the same spot
    # What has happened to it:
    failed_directions: tuple[int, ...] = ()
    first_arm: int = 0  # arms before this one have had their try
    setback: Reason | None = None  # how its last pick went wrong
    hindrance: Reason = Reason.ARMS_BUSY
    arm: str = ""
    arm_seconds: float = 0.0

    @property
    def class_name(self) -> str:
        return CLASS_NAMES[self.class_index]

    @property
    def size(self) -> tuple[float, float, float]:
        return 2 * max(self.halves), 2 * min(self.halves), self.height

    @property
    def obstacle(self) -> Reason | None:
        """Why it can't be picked, if it can't."""
        if self.veto:
            return self.veto
        if self.part_of or not self.grips:
            return Reason.POORLY_SEEN
        return None if any(self.grips) else Reason.BLOCKED

    @property
    def reason(self) -> Reason:
        """Why it is still on the belt."""
        return self.setback or self.obstacle or self.hindrance


class Inventory:
    def __init__(self, settings: SortingSettings, arms: list[ArmSettings]) -> None:
        self.lumps: dict[int, Tracked] = {}
        self.scale = ScaleCheck()
        # Lumps beyond this surface x may have been picked by an earlier sorter.
        self.inherited_from = math.inf
        self._axis = 1 + 0j  # the image's
        self._settings, self._arms = settings, arms
        self._surveyed: tuple[np.ndarray, Shapes] | None = None
        self._removed: list[int] = []  # since then
        classes = settings.classes
        self._coal_cost = (
            settings.planning.coal_loss_weight * classes.coal_density / classes.gangue_density
        )
        self._widest = max((arm.max_opening for arm in arms), default=math.inf)
        self._strongest = max((arm.payload for arm in arms), default=math.inf)

    def survey(self, tracker: Tracker, camera: Camera, travel: float) -> list[Tracked]:
        """Brings the lumps up to date with their tracks. Returns those whose track is gone."""
        least = self._settings.tracking.min_sightings
        tracks = tracker.tracks[tracker.tracks["hits"] >= min(2, least)]
        shapes = measure(tracks, camera, self._settings)
        self._axis = camera.axis
        hits = tracks["hits"]
        trusted = (
            (tracks["whole"] >= least)
            & (tracks["votes"].sum(axis=1) >= self._settings.tracking.min_score * hits)
            & (tracks["missed"] < VANISHED_AFTER)
            & (hits >= LEAST_HIT_SHARE * tracks["chances"])
            & (tracks["contested"] <= MOST_CONTESTED_SHARE * hits)
            & (tracks["span"] >= LEAST_RIDE * tracker.gate(shapes.halves))
        )
        settled = camera.depth_in_view(shapes.centres + travel) < -0.1
        measured = trusted & (tracks["span"] >= PARALLAX_RIDE * camera.height)
        measured &= ~overlapping(shapes)
        self.scale.glance(shapes.scale_errors[measured & ~settled])
        left = self._update(tracks, shapes, trusted, settled, travel)
        self.scale.add(shapes.scale_errors[[row for row in left if measured[row]]])
        self._surveyed = tracks, shapes
        self._removed.clear()
        gone = self.lumps.keys() - set(tracks["serial"].tolist())
        return [self.lumps[serial] for serial in sorted(gone)]

    def jobs(self, available: list[bool]) -> dict[int, Job]:
        jobs = {}
        for lump in self.lumps.values():
            if not (lump.veto or lump.part_of) and lump.grips:
                values = tuple(
                    lump.gain * grip.chance if grip and up and arm >= lump.first_arm else 0.0
                    for arm, (grip, up) in enumerate(zip(lump.grips, available, strict=True))
                )
                if any(values):
                    x, y = lump.centre.real, lump.centre.imag
                    jobs[lump.serial] = Job(lump.serial, x, y, lump.gangue_mass, values)
        return jobs

    def inherit(self, surface_x: float) -> None:
        self.inherited_from = surface_x
        for lump in self.lumps.values():
            if lump.centre.real >= surface_x:
                lump.veto = lump.veto or Reason.SEEN_BEFORE_START

    def remove(self, lump: Tracked, picked: bool) -> None:
        del self.lumps[lump.serial]
        self._removed.append(lump.serial)
        if picked or not lump.settled:
            for other in self.lumps.values():
                touching = min(lump.halves) + min(other.halves)
                if picked and abs(other.centre - lump.centre) < SAME_SPOT * touching:
                    other.part_of = lump.serial
                if lump.serial in other.neighbours and not (picked and other.part_of):
                    other.grips_due = True
                elif other.part_of == lump.serial:  # it has gone too, for all we know
                    other.first_arm = len(self._arms)
                    other.setback = Reason.POORLY_SEEN

    def yaw(self, lump: Tracked) -> float:
        """Of its longer side."""
        along = self._axis * (1 if lump.halves[0] >= lump.halves[1] else 1j)
        return math.remainder(cmath.phase(along), math.pi)

    def grip_yaw(self, grip: Grip) -> float:
        return math.remainder(cmath.phase(self._axis * DIRECTIONS[grip.direction] / 1j), math.pi)

    def _update(
        self,
        tracks: np.ndarray,
        shapes: Shapes,
        trusted: np.ndarray,
        settled: np.ndarray,
        travel: float,
    ) -> list[int]:
        """Returns the rows of the lumps that have just left the view."""
        hits, least, left = tracks["hits"], self._settings.tracking.min_sightings, []
        plausible = trusted & (np.abs(shapes.scale_errors[:, LEAST]) < MOST_SCALE_ERROR)
        evidence = 4 * hits + 2 * plausible + settled
        coal = 1 - shapes.gangue_chances
        gains = shapes.gangue_masses * (shapes.gangue_chances - self._coal_cost * coal)
        rows = zip(tracks["serial"].tolist(), evidence.tolist(), strict=True)
        changed = [
            row
            for row, (serial, mark) in enumerate(rows)
            if mark >= 4 * least
            and (serial not in self.lumps or self.lumps[serial].evidence != mark)
        ]
        columns = (
            tracks["serial"], evidence, plausible, settled, shapes.centres, shapes.halves,
            shapes.heights, shapes.classes, shapes.confidences, shapes.masses,
            shapes.gangue_chances, shapes.gangue_masses, gains,
        )  # fmt: skip
        indices = np.array(changed, np.intp)
        values = zip(changed, *(column[indices].tolist() for column in columns), strict=True)
        for row, serial, mark, is_plausible, is_settled, *measured in values:
            lump = self.lumps.get(serial) or self.lumps.setdefault(serial, Tracked(serial))
            (
                lump.centre, lump.halves, lump.height, lump.class_index, lump.confidence,
                lump.mass, lump.gangue_chance, lump.gangue_mass, lump.gain,
            ) = measured  # fmt: skip
            if is_settled and not lump.settled:
                left.append(row)
            lump.evidence, lump.settled = mark, is_settled
            self._judge(lump, is_plausible, travel)
        return left

    def _judge(self, lump: Tracked, plausible: bool, travel: float) -> None:
        narrow_side = 2 * min(lump.halves)
        lump.oversize = None
        if narrow_side > self._widest:
            lump.oversize = Reason.TOO_LARGE
        elif lump.mass > self._strongest:
            lump.oversize = Reason.TOO_HEAVY
        if lump.gain <= 0:
            reasons = {COAL_VOTE: Reason.COAL, GANGUE_VOTE: Reason.UNSURE_CLASS}
            lump.veto = reasons.get(lump.class_index, Reason.UNKNOWN_CLASS)
        elif lump.class_index not in (GANGUE_VOTE, COAL_VOTE):
            lump.veto = Reason.UNKNOWN_CLASS
        elif lump.oversize:
            lump.veto = lump.oversize
        elif not plausible:
            lump.veto = Reason.POORLY_SEEN
        elif lump.centre.real >= self.inherited_from:
            lump.veto = Reason.SEEN_BEFORE_START
        elif not any(self._suits(arm, lump) for arm in self._arms):
            lump.veto = Reason.OUT_OF_REACH
        else:
            lump.veto = None
            # While it is far from the arms, a rough grip is enough for planning.
            near_an_arm = lump.centre.real + travel > self._arms[0].zone_start_x - 1.0
            lump.grips_due |= lump.settled or near_an_arm or lump.evidence > 5 * lump.gripped_at

    @staticmethod
    def _suits(arm: ArmSettings, lump: Tracked) -> bool:
        return (
            arm.zone_min_y <= lump.centre.imag <= arm.zone_max_y
            and lump.gangue_mass <= arm.payload
            and 2 * min(lump.halves) <= arm.max_opening
        )

    def find_grips(self) -> bool:
        """For a few of the lumps that need them, downstream first. Returns whether any did."""
        due = [lump for lump in self.lumps.values() if lump.grips_due and not lump.veto]
        if not (due and self._surveyed):
            return False
        due.sort(key=lambda lump: -lump.centre.real)
        del due[GRIPS_AT_ONCE + len(self.lumps) // 200 :]
        tracks, shapes = self._surveyed
        serials = tracks["serial"]
        own = np.searchsorted(serials, [lump.serial for lump in due])
        owners, others = self._neighbours(shapes, own)
        if self._removed:
            present = np.isin(serials[others], self._removed, invert=True)
            owners, others = owners[present], others[present]
        offsets = (shapes.centres[others] - shapes.centres[own][owners]) / self._axis
        ruled_out = np.zeros((len(due), len(DIRECTIONS)), bool)
        for index, lump in enumerate(due):
            lump.grips, lump.grips_due, lump.gripped_at, lump.part_of = [], False, lump.evidence, 0
            lump.neighbours = tuple(serials[others[owners == index]].tolist())
            for way in lump.failed_directions:
                ruled_out[index, np.arange(way - 1, way + 2) % len(DIRECTIONS)] = True

        # Two tracks on one spot may be one lump, which must not be picked twice.
        strength = tracks["hits"] * shapes.halves.prod(axis=1) - 1e-15 * np.arange(len(tracks))
        towards = np.exp(1j * np.angle(offsets))[:, None]
        extent = Footprints.in_boxes(shapes.halves[others]).reach(towards)[0][:, 0]
        covered = (np.abs(offsets) < 0.7 * extent) & (strength[others] > strength[own][owners])
        for owner, other in zip(owners[covered], others[covered], strict=True):
            due[owner].part_of = int(serials[other])

        by_gripper: dict[tuple[float, ...], list[Grip]] = {}
        least = self._settings.planning.min_grip_chance
        for arm in self._arms:
            gripper = (arm.max_opening, arm.finger_thickness, arm.finger_width)
            if gripper not in by_gripper:
                by_gripper[gripper] = best_grips(
                    arm, shapes.halves[own], owners, offsets, shapes.halves[others], ruled_out
                )
            for lump, grip in zip(due, by_gripper[gripper], strict=True):
                lump.grips.append(grip if grip.chance >= least and self._suits(arm, lump) else None)
        return True

    def _neighbours(self, shapes: Shapes, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of an index into `rows`, and a row that its fingers might touch."""
        points = np.column_stack([shapes.centres.real, shapes.centres.imag])
        distances, others = cKDTree(points).query(points[rows], k=NEIGHBOURS + 1)
        radii = shapes.halves.max(axis=1)
        finger = max(arm.finger_thickness + arm.finger_width / 4 for arm in self._arms)
        within = radii[rows, None] + radii.take(others, mode="clip") + finger + NEIGHBOUR_RANGE
        close = (distances < within) & (others != rows[:, None])
        return close.nonzero()[0], others[close]
