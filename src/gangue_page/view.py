"""From the cell's messages to what the page shows."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from gangue.msg import CellStatus, LumpArray, OutcomeCount

from gangue_ros import topics
from gangue_sorting.values import COAL, GANGUE, CellState, Outcome, Reason

# Why gangue stays on the belt, in an operator's words.
REASONS: dict[str, str] = {
    Reason.UNKNOWN_CLASS: "Not recognised",
    Reason.UNSURE_CLASS: "Might be coal",
    Reason.POORLY_SEEN: "Poorly seen",
    Reason.SEEN_BEFORE_START: "There before the start",
    Reason.TOO_LARGE: "Too large",
    Reason.TOO_HEAVY: "Too heavy",
    Reason.OUT_OF_REACH: "Out of reach",
    Reason.BLOCKED: "No room to grip",
    Reason.ARMS_BUSY: "Arms busy",
    Reason.ARM_UNAVAILABLE: "Arm unavailable",
    Reason.PICK_FAILED: "Pick failed",
    Reason.PICK_REFUSED: "Arm refused",
    Reason.DISABLED: "Picking off",
    Reason.FAULT: "Cell at fault",
    Reason.TRACK_LOST: "Lost from view",
    Reason.SHUTDOWN: "Shut down",
}
_SOURCES = {topics.SIM_NAMESPACE: "Simulated belt", topics.REPLAY_NAMESPACE: "Recording"}


def cell(namespace: str) -> dict[str, str]:
    root = "/".join(namespace.split("/")[:2])
    name = namespace.removeprefix(root) if root in _SOURCES else namespace
    return {"name": name.strip("/"), "source": _SOURCES.get(root, "")}


def status(message: CellStatus) -> dict[str, Any]:
    def ended(outcome: Outcome) -> list[OutcomeCount]:
        return [count for count in message.outcomes if count.outcome == outcome]

    by_reason = defaultdict(list)
    for count in ended(Outcome.MISSED):
        by_reason[REASONS.get(count.reason, count.reason)].append(count)
    misses = [{"reason": reason} | _amount(counts) for reason, counts in by_reason.items()]
    coal = [count for count in ended(Outcome.PASSED) if count.class_name == COAL]
    return {
        "state": CellState(message.state).name.lower(),
        "speed": message.belt_speed,
        "view": [message.view_start_x, message.view_end_x],
        "arms": [
            {
                "name": arm.name,
                "available": arm.available,
                "x": [arm.zone_start_x, arm.zone_end_x],
                "y": [arm.zone_min_y, arm.zone_max_y],
            }
            for arm in message.arms
        ],
        "totals": {outcome.value: _amount(ended(outcome)) for outcome in Outcome}
        | {COAL: _amount(coal)},
        "misses": sorted(misses, key=lambda miss: miss["tonnes"], reverse=True),
    }


def lumps(message: LumpArray) -> list[dict[str, Any]]:
    return [
        {
            "material": lump.class_name,
            "x": lump.pose.position.x,
            "y": lump.pose.position.y,
            "yaw": 2 * math.atan2(lump.pose.orientation.z, lump.pose.orientation.w),
            "length": lump.size.x,
            "width": lump.size.y,
            "arm": lump.arm,
            "planned": bool(lump.arm) or lump.reason == "planned",
            "committed": lump.committed,
            "obstacle": REASONS.get(lump.reason, "") if lump.class_name == GANGUE else "",
        }
        for lump in message.lumps
    ]


def _amount(counts: Collection[OutcomeCount]) -> dict[str, Any]:
    return {
        "lumps": sum(count.count for count in counts),
        "tonnes": sum(count.mass for count in counts) / 1000,
    }
