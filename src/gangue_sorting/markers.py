"""The sorter's view of the belt, for RViz and Foxglove."""

from collections.abc import Mapping

from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from gangue_ros.stamps import to_header
from gangue_ros.topics import BELT_FRAME
from gangue_sorting.messages import to_pose, to_vector
from gangue_sorting.settings import ArmSettings
from gangue_sorting.values import GANGUE, Lump, LumpArray

_ZONE = ColorRGBA(r=0.2, g=0.5, b=0.9, a=0.25)
_STAYS = ColorRGBA(r=0.25, g=0.25, b=0.28, a=1.0)
_UNPLANNED = ColorRGBA(r=0.9, g=0.6, b=0.1, a=1.0)
_PLANNED = ColorRGBA(r=0.1, g=0.75, b=0.45, a=1.0)


def to_markers(array: LumpArray, arms: Mapping[str, ArmSettings]) -> MarkerArray:
    header = to_header(array.stamp, BELT_FRAME)
    zones = [
        Marker(
            header=header,
            ns=f"zones/{name}",
            type=Marker.CUBE,
            pose=to_pose(
                (arm.zone_start_x + arm.zone_end_x) / 2, (arm.zone_min_y + arm.zone_max_y) / 2, 0
            ),
            scale=to_vector(
                (arm.zone_end_x - arm.zone_start_x, arm.zone_max_y - arm.zone_min_y, 0.002)
            ),
            color=_ZONE,
        )
        for name, arm in arms.items()
    ]
    lumps = [
        Marker(
            header=header,
            ns="lumps",
            id=index,
            type=Marker.SPHERE,
            pose=to_pose(lump.x, lump.y, lump.z, lump.yaw),
            scale=to_vector(lump.size),
            color=_colour(lump),
        )
        for index, lump in enumerate(array.lumps)
    ]
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *zones, *lumps])


def _colour(lump: Lump) -> ColorRGBA:
    if lump.class_name != GANGUE:
        return _STAYS
    return _PLANNED if lump.arm else _UNPLANNED
