"""One track for each lump, in surface coordinates, where lumps stand still."""

import math

import numpy as np
from scipy.spatial import cKDTree

from gangue_sorting.camera import Camera
from gangue_sorting.sightings import WAIST, A, B, Sightings, X, Y, Z, likely_centre_height

EDGE_NOISE = 2.0  # px
GATE_NOISE = 4.5  # an edge may be this many times its noise from where it is expected, plus
GATE_SHARE = 0.12  # this share of the lump's extent
HEIGHT_SPREAD = 0.3  # of a lump's height about the likely one for its size
CUT_WEIGHT = 0.02  # an edge of the image still tells how far the lump reaches at least
NEW_VIEW = 0.005  # m of travel. Frames from one viewpoint repeat their errors, and count once.
YOUNG = 5  # sightings up to which every frame counts, so that lumps on a standing belt are found
FALSE_AFTER = 6  # missed frames in a row that end a track that was never confirmed
SAME_LUMP = 0.5  # of the smaller box, shared with the larger
LEAST_SHIFTED = 3  # lumps, off by this many times an edge's noise:
SHIFT_NOISE = 3.5
JITTER_FRAMES = 50
DISPLACED_AFTER = 2  # frames in a row, so that one bad stamp is not a fault

TRACK = np.dtype(
    [
        ("serial", np.int64),
        ("sums", float, (5, 6)),  # the normal equations of all its edges
        ("state", float, 5),  # their solution
        ("votes", float, 3),
        ("hits", np.int64),
        ("whole", np.int64),  # hits with no cut edge
        ("chances", np.int64),  # frames in which it should have been seen
        ("missed", np.int64),  # in a row
        ("contested", np.int64),  # frames that boxed it differently: split, or merged
        ("born", float),  # the travel of its first frame
        ("span", float),  # the furthest that it has been seen from there
    ]
)


class Tracker:
    """`tracks` is in order of `serial`, and a serial is never used again."""

    def __init__(self, camera: Camera, min_sightings: int, first_serial: int = 1) -> None:
        self.tracks = np.zeros(0, TRACK)
        self.next_serial = first_serial
        self._camera = camera
        self._min_sightings = min_sightings
        self._noise = EDGE_NOISE * camera.pixel_size
        self._counted_at = math.inf
        self._strikes = 0
        self._jitter = 0.0  # the usual shift
        self._due = self._seen_again = self.tracks["serial"]

    @property
    def is_displaced(self) -> bool:
        """Whether the lumps have all turned up away from their tracks."""
        return self._strikes >= DISPLACED_AFTER

    def update(self, seen: Sightings | None, travel: float) -> bool:
        """Returns whether the frame showed most of the lumps where they were expected."""
        tracks, camera = self.tracks, self._camera
        new_view = abs(travel - self._counted_at) >= NEW_VIEW
        if new_view:
            self._counted_at = travel
        state = tracks["state"]
        heights = np.minimum(state[:, Z], camera.height / 2)
        apparent = camera.cast(state[:, X] + travel + 1j * state[:, Y], heights)
        depth = camera.depth_in_view(apparent)
        expected = depth > state[:, A] + state[:, B]
        unseen = np.ones(len(tracks), bool)
        strays, shifted = np.arange(0), False
        if seen is not None:
            nearby = (depth > 0).nonzero()[0]
            boxes, found, strays = self._match(seen, nearby, apparent[nearby])
            known = tracks["hits"][found] >= YOUNG
            shifted = self._is_shifted((seen.centres[boxes] - apparent[found]).real[known])
            unseen[found] = False
            tracks["missed"][found] = 0
            if not new_view:
                young = tracks["hits"][found] < max(YOUNG, self._min_sightings)
                boxes, found = boxes[young], found[young]
            self._absorb(seen, boxes, found)
        absent = expected & unseen
        self._due, self._seen_again = tracks["serial"][expected], ~unseen[expected]
        absent_count = np.count_nonzero(absent)
        if new_view:
            tracks["chances"] += expected
        displaced = shifted or self._are_elsewhere(expected, unseen, len(strays))
        self._strikes = self._strikes + 1 if displaced else 0
        if absent_count:
            tracks["missed"] += absent
        if seen is not None and len(strays):
            rivals = (unseen & (depth > 0)).nonzero()[0]
            strays = self._contest(seen, strays, rivals, apparent[rivals], new_view)
        if absent_count or len(strays):
            self._drop_false_tracks()
        if seen is not None and len(strays):
            self._start(seen, strays)
        return bool(absent_count < 2 or 2 * absent_count <= np.count_nonzero(expected))

    def witnesses(self, before_serial: int) -> tuple[int, int]:
        """Of the tracks older than that one, how many the last frame showed, and should have."""
        older = self._due < before_serial
        return int(self._seen_again[older].sum()), int(older.sum())

    def keep(self, wanted: np.ndarray) -> None:
        self.tracks = self.tracks[wanted]

    def clear(self) -> None:
        self.tracks, self._strikes = self.tracks[:0], 0

    def gate(self, halves: np.ndarray) -> np.ndarray:
        """How far an edge may be from where it is expected, for (..., 2) half extents."""
        return GATE_NOISE * self._noise + GATE_SHARE * (halves[..., 0] + halves[..., 1])

    def _is_shifted(self, shifts: np.ndarray) -> bool:
        """Whether most boxes lie off their tracks the same way, by more than stamps jitter."""
        if len(shifts) < LEAST_SHIFTED:
            return False
        low, high = np.sort(shifts)[[(len(shifts) - 1) // 3, -1 - (len(shifts) - 1) // 3]].tolist()
        shift, limit = max(low, -high, 0.0), max(SHIFT_NOISE * self._noise, 5 * self._jitter)
        self._jitter += (min(shift, limit) - self._jitter) / JITTER_FRAMES
        return shift > limit

    def _are_elsewhere(self, expected: np.ndarray, unseen: np.ndarray, strays: int) -> bool:
        """Whether most tracks have no box, while as many boxes have no track."""
        if not (strays >= 2 or self._strikes):
            return False
        tracks = self.tracks
        known = expected & (tracks["hits"] >= YOUNG) & (tracks["missed"] <= DISPLACED_AFTER)
        count, gone = np.count_nonzero(known), np.count_nonzero(known & unseen)
        # After a first strike, the strays have started tracks of their own.
        elsewhere = self._strikes or 2 * strays >= gone
        return bool(gone >= max(2, 0.75 * count) and elsewhere)

    def _match(
        self, seen: Sightings, nearby: np.ndarray, apparent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boxes and their tracks, then the boxes that fit no track."""
        if not len(nearby):
            return nearby, nearby, np.arange(len(seen.centres))
        # Two candidates, since a small lump can lie at the middle of a large one's box.
        _, closest = cKDTree(_pairs(apparent)).query(_pairs(seen.centres), k=2)
        candidates = nearby.take(closest, mode="clip")
        states = self.tracks["state"][candidates]
        errors = seen.equations[..., :5] @ states.transpose(0, 2, 1) - seen.equations[..., 5:]
        errors[seen.cut] = 0
        worst = np.abs(errors).max(axis=1)
        misfit = worst / self.gate(states[..., A:])
        second = misfit[:, 1] < misfit[:, 0]
        chosen = np.where(second, candidates[:, 1], candidates[:, 0])
        fits = np.minimum(misfit[:, 0], misfit[:, 1]) < 1
        # Of several boxes on one lump, the best score is written last and wins.
        boxes = fits.nonzero()[0]
        boxes = boxes[seen.scores[boxes].argsort(kind="stable")]
        winner = dict(zip(chosen[boxes].tolist(), boxes.tolist(), strict=True))
        if len(winner) < len(boxes):
            boxes = np.array(list(winner.values()))
        return boxes, chosen[boxes], (~fits).nonzero()[0]

    def _absorb(self, seen: Sightings, boxes: np.ndarray, rows: np.ndarray) -> None:
        if not len(rows):
            return
        tracks = self.tracks
        equations, cut = seen.equations[boxes], seen.cut[boxes]
        weighted = equations[..., :5] * np.where(cut, CUT_WEIGHT, 1.0)[..., None]
        sums = tracks["sums"][rows] + weighted.transpose(0, 2, 1) @ equations
        tracks["sums"][rows] = sums
        tracks["state"][rows] = np.linalg.solve(sums[..., :5], sums[..., 5:])[..., 0]
        tracks["hits"][rows] += 1
        ridden = np.abs(seen.travel - tracks["born"][rows])
        tracks["span"][rows] = np.maximum(tracks["span"][rows], ridden)
        tracks["whole"][rows] += ~cut.any(axis=1)
        tracks["votes"][rows, seen.classes[boxes]] += seen.scores[boxes]

    def _contest(
        self,
        seen: Sightings,
        strays: np.ndarray,
        rivals: np.ndarray,
        apparent: np.ndarray,
        new_view: bool,
    ) -> np.ndarray:
        """Returns the strays that are new lumps.

        One that lies on a track without a box is that lump split, or merged with another. It
        counts against the track, which gives way if the detector mostly sees it so.
        """
        if not len(rivals):
            return strays
        tracks = self.tracks
        _, closest = cKDTree(_pairs(apparent)).query(_pairs(seen.centres[strays]), k=3)
        closest = np.minimum(closest, len(rivals) - 1)
        rows = rivals[closest]
        offsets = apparent[closest] - seen.centres[strays, None]
        shared = self._shared(offsets, seen.halves[strays, None], tracks["state"][rows, A:])
        overlaps = shared > SAME_LUMP
        contested = rows[overlaps]
        tracks["missed"][contested] = 0
        tracks["contested"][contested] += new_view | (tracks["hits"][contested] < YOUNG)
        return strays[~overlaps.any(axis=1)]

    def _shared(self, offsets: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The share of the smaller of two boxes that lies in the larger."""
        apart = np.abs(_pairs(offsets / self._camera.axis))
        common = np.clip(one + other - apart, 0, 2 * np.minimum(one, other))
        smaller = np.minimum(one.prod(axis=-1), other.prod(axis=-1))
        return common.prod(axis=-1) / (4 * np.maximum(smaller, 1e-9))

    def _drop_false_tracks(self) -> None:
        tracks = self.tracks
        false = (tracks["hits"] < self._min_sightings) & (tracks["missed"] >= FALSE_AFTER)
        false |= tracks["contested"] > tracks["hits"] + 1
        if false.any():
            self.keep(~false)

    def _start(self, seen: Sightings, boxes: np.ndarray) -> None:
        if len(boxes) > 1:
            boxes = self._without_doubles(seen, boxes)
        born = np.zeros(len(boxes), TRACK)
        born["serial"] = self.next_serial + np.arange(len(boxes))
        born["born"] = seen.travel
        self.next_serial += len(boxes)
        # Until parallax tells better, the centre's height follows from the size.
        spread = HEIGHT_SPREAD * likely_centre_height(seen.halves[boxes], self._camera)
        prior = np.array([0, 0, 1, -WAIST, -WAIST, 0])
        born["sums"] = np.outer(prior[:5], prior) * ((self._noise / spread) ** 2)[:, None, None]
        rows = len(self.tracks) + np.arange(len(boxes))
        self.tracks = np.concatenate([self.tracks, born])
        self._absorb(seen, boxes, rows)

    def _without_doubles(self, seen: Sightings, boxes: np.ndarray) -> np.ndarray:
        """Of new boxes that are nearly the same, the one with the best score."""
        boxes = boxes[np.argsort(-seen.scores[boxes], kind="stable")]
        shapes = np.hstack([_pairs(seen.centres[boxes]), seen.halves[boxes]])
        # One box for each small cell first, so that a pile of equal boxes is not compared in pairs.
        reach = GATE_NOISE * self._noise
        cells = list(enumerate(map(tuple, (shapes // reach).tolist())))
        first = sorted({cell: index for index, cell in reversed(cells)}.values())
        doubles = cKDTree(shapes[first]).query_pairs(reach, p=np.inf, output_type="ndarray")
        return np.delete(boxes[first], doubles[:, 1])


def _pairs(points: np.ndarray) -> np.ndarray:
    """Complex points as (..., 2) real ones."""
    return np.ascontiguousarray(points)[..., None].view(float)
