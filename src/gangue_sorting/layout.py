"""What is allowed in a cell's layout, but is more likely a slip of the pen."""

from collections.abc import Mapping
from itertools import combinations

from gangue_sorting.settings import ArmSettings


def doubts(arms: Mapping[str, ArmSettings]) -> dict[str, str]:
    """Warnings, by code."""
    found = {}
    for (name, arm), (other_name, other) in combinations(arms.items(), 2):
        along = min(arm.zone_end_x, other.zone_end_x) - max(arm.zone_start_x, other.zone_start_x)
        across = min(arm.zone_max_y, other.zone_max_y) - max(arm.zone_min_y, other.zone_min_y)
        if along > 0 and across > 0:
            found["zones_overlap"] = (
                f"The zones of {name} and {other_name} overlap, and the sorter does not keep arms "
                "apart. Separate the zones, unless their controllers prevent a collision."
            )
    for name, arm in arms.items():
        if arm.zone_min_y < arm.chute_y < arm.zone_max_y:
            found["chute_over_belt"] = (
                f"The chute of {name} is at y = {arm.chute_y:g}, over the belt. Check chute_y."
            )
    return found
