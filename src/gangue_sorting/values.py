"""What goes into the sorter and what comes out. They mirror the messages, with times in seconds.

Positions are in the belt frame, and units are SI. Enumerations have the messages' values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

GANGUE, COAL, UNKNOWN = "gangue", "coal", "unknown"


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Detection:
    """A box in the source image, whose corner is (0, 0): the first pixel spans 0 to 1."""

    center_x: float
    center_y: float
    size_x: float
    size_y: float
    hypotheses: Sequence[tuple[str, float]]  # class_id (a name or an index) and score, in any order


@dataclass(frozen=True, slots=True)
class Frame:
    stamp: float
    detections: Sequence[Detection]
    image_size: tuple[int, int] | None = None  # width and height, where the caller knows them


@dataclass(frozen=True, slots=True)
class CameraInfo:
    width: int
    height: int
    k: Sequence[float]
    d: Sequence[float] = ()
    distortion_model: str = "plumb_bob"
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x_offset, y_offset, width, height


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    simulation_only: bool


class ArmState(IntEnum):
    READY = 1
    BUSY = 2
    FAULT = 3


@dataclass(frozen=True, slots=True)
class ArmStatus:
    stamp: float
    state: int  # an ArmState; any other value counts as a fault
    pick_id: str = ""
    message: str = ""


class PickOutcome(IntEnum):
    SUCCEEDED = 1
    FAILED = 2
    REFUSED = 3


@dataclass(frozen=True, slots=True)
class PickResult:
    stamp: float
    id: str
    revision: int
    outcome: int  # a PickOutcome
    reason: str = ""


class Action(IntEnum):
    PICK = 1
    CANCEL = 2


@dataclass(frozen=True, slots=True)
class PickTarget:
    arm: str
    stamp: float
    id: str
    revision: int
    action: Action
    lump_id: str
    x: float
    y: float
    z: float
    yaw: float  # of the pose about z; the jaws close along (-sin yaw, cos yaw)
    grasp_time: float
    commit_time: float
    window_start_x: float
    window_end_x: float
    belt_travel: float
    belt_speed: float
    encoder_position: float
    size: tuple[float, float, float]
    gripper_opening: float
    mass: float
    class_name: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Lump:
    id: str
    class_name: str
    confidence: float
    x: float
    y: float
    z: float
    yaw: float
    size: tuple[float, float, float]
    mass: float
    arm: str
    committed: bool
    reason: str


@dataclass(frozen=True, slots=True)
class LumpArray:
    stamp: float
    belt_travel: float
    lumps: tuple[Lump, ...]


class Outcome(StrEnum):
    REMOVED = "removed"  # an arm reported success
    UNCONFIRMED = "unconfirmed"  # an arm had a committed pick, and did not say how it went
    MISSED = "missed"  # gangue that stayed on the belt
    PASSED = "passed"  # coal, and lumps not known to be gangue


class Reason(StrEnum):
    PICKED = "picked"
    NO_FEEDBACK = "no_feedback"  # the arm is configured to give none
    NO_RESULT = "no_result"
    COAL = "coal"
    UNKNOWN_CLASS = "unknown_class"
    UNSURE_CLASS = "unsure_class"
    POORLY_SEEN = "poorly_seen"
    SEEN_BEFORE_START = "seen_before_start"
    TOO_LARGE = "too_large"
    TOO_HEAVY = "too_heavy"
    OUT_OF_REACH = "out_of_reach"
    BLOCKED = "blocked"
    ARMS_BUSY = "arms_busy"
    ARM_UNAVAILABLE = "arm_unavailable"
    PICK_FAILED = "pick_failed"
    PICK_REFUSED = "pick_refused"
    DISABLED = "disabled"
    FAULT = "fault"
    TRACK_LOST = "track_lost"
    SHUTDOWN = "shutdown"


@dataclass(frozen=True, slots=True)
class LumpOutcome:
    """How one lump ended."""

    id: str
    time: float
    class_name: str  # GANGUE, COAL or UNKNOWN
    confidence: float
    mass: float
    size: tuple[float, float, float]  # length, width, height
    outcome: Outcome
    reason: Reason
    arm: str  # the last arm that set off for it, or empty
    arm_seconds: float  # the time that arms spent on it, by the motion model


@dataclass(frozen=True, slots=True)
class Step:
    """What to do after one step of the sorter."""

    picks: tuple[PickTarget, ...] = ()  # new, revised and cancelled: send them in this order
    committed: tuple[PickTarget, ...] = ()  # each pick once, as it commits
    ended: tuple[LumpOutcome, ...] = ()


class CellState(IntEnum):
    DISABLED = 1
    PICKING = 2
    FAULT = 3


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class ArmSummary:
    name: str
    available: bool
    reason: str
    zone_start_x: float
    zone_end_x: float
    zone_min_y: float
    zone_max_y: float
    open_picks: int


@dataclass(frozen=True, slots=True)
class OutcomeCount:
    class_name: str
    outcome: str
    reason: str
    count: int
    mass: float


@dataclass(frozen=True, slots=True)
class CellStatus:
    stamp: float
    run_id: str
    state: CellState
    faults: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    belt_travel: float
    belt_speed: float
    view_start_x: float
    view_end_x: float
    arms: tuple[ArmSummary, ...]
    frames: int
    picks: int
    cancels: int
    outcomes: tuple[OutcomeCount, ...]
