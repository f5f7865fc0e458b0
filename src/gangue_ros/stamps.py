"""Between ROS's times and the cores' seconds."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Header

_LAST_SECOND = 2**31 - 1


def to_seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(min(max(seconds, 0), _LAST_SECOND) * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def to_header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def now(node: Node) -> float:
    return float(node.get_clock().now().nanoseconds * 1e-9)
