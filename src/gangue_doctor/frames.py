"""Frames that the camera sends and the detector never sees."""

from collections.abc import Iterator

from rclpy.qos import ReliabilityPolicy

from gangue_bringup.transport import dds_profile
from gangue_doctor.cell import Cell
from gangue_doctor.graph import Graph
from gangue_doctor.problems import ERROR, WARNING, Problem
from gangue_perception.frame_log import SKIPPED

IMAGES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
_TOLERATED_LOSS = 0.1


def frame_problems(cell: Cell, graph: Graph) -> Iterator[Problem]:
    if not cell.perception_figures("frames")[1:]:
        return
    inputs = [each for each in graph.subscribers(node=cell.perception) if each.kind in IMAGES]
    if not inputs:
        message = (
            f"{cell.perception} is inactive, so it takes no frames. Activate it with "
            "'ros2 lifecycle set', or set autostart to true."
        )
        yield Problem(ERROR, "inactive", "perception", message)
        return
    topic = inputs[0].topic
    lossy = any(
        camera.qos.reliability == ReliabilityPolicy.BEST_EFFORT
        for camera in graph.publishers(topic=topic)
    )
    detected, dropped, lost = (
        (counts := cell.perception_figures(key))[-1] - counts[0]
        for key in ("frames", "dropped", f"dropped.{SKIPPED}")
    )
    sent = detected + dropped
    if lossy and not sent:
        message = f"Every frame on {topic} may be lost on the way. {_transport_cure()}"
        yield Problem(WARNING, "lost_frames", topic, message)
    elif lost > _TOLERATED_LOSS * sent > 0:
        cure = (
            "this computer cannot keep up. Close whatever shows debug_image, give the perception "
            "node more threads or a lighter model, or lower the camera's rate."
        )
        cure = f"{_transport_cure()} Failing that, {cure}" if lossy else f"It seems that {cure}"
        message = f"{lost:.0f} of {sent:.0f} frames on {topic} never reached the detector. {cure}"
        yield Problem(WARNING, "lost_frames", topic, message)


def _transport_cure() -> str:
    (profile,) = (f"{name}={path}" for name, path in dds_profile("network").items() if path)
    return (
        "The camera publishes as best effort, which loses most large images under DDS's defaults. "
        f"Make it publish reliably, or start it with {profile} in its environment."
    )
