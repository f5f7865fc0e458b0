"""What only the graph shows: missing topics, ends that do not match, and picks that go nowhere."""

from collections.abc import Iterator

from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible

from gangue_doctor.cell import Cell
from gangue_doctor.graph import Endpoint, Graph
from gangue_doctor.problems import ERROR, WARNING, Problem
from gangue_ros import topics

_PICKS = "gangue/PickTarget"
# The perception node names a missing camera itself, and the sorter a missing arm.
_INPUTS = {
    "sensor_msgs/JointState": (ERROR, "Start the encoder's driver, or set encoder_topic."),
    "vision_msgs/Detection2DArray": (ERROR, "Start the perception node in this namespace."),
    "sensor_msgs/CameraInfo": (
        WARNING,
        "Without it, a change of lens goes unnoticed. Have the camera's driver publish it.",
    ),
}
# Those who subscribe to these only look on.
_VIEWS = (
    "diagnostic_msgs/",
    "gangue/LumpArray",
    "rcl_interfaces/",
    "sensor_msgs/",
    "tf2_msgs/",
    "visualization_msgs/",
)
_ONLOOKERS = ("_", "recorder", "rosbag2_recorder", "foxglove_bridge", "rviz", "rqt_")


def wiring_problems(cell: Cell, graph: Graph) -> Iterator[Problem]:
    for node in cell.nodes:
        for ours in graph.subscribers(node=node):
            publishers = graph.publishers(topic=ours.topic)
            if not publishers and ours.kind in _INPUTS:
                severity, cure = _INPUTS[ours.kind]
                others = f"Topics of type {ours.kind}: {graph.topics_of(ours.kind)}."
                message = f"Nobody publishes {ours.topic}. {others} {cure}"
                yield Problem(severity, "missing_topic", ours.topic, message)
            for theirs in publishers:
                yield from _mismatch(theirs, ours, theirs.node, ERROR)
        for ours in graph.publishers(node=node):
            severity = WARNING if ours.kind.startswith(_VIEWS) else ERROR
            for theirs in graph.subscribers(topic=ours.topic):
                yield from _mismatch(ours, theirs, theirs.node, severity)
    if not cell.is_under(topics.REPLAY_NAMESPACE):
        for picks in graph.publishers(node=cell.sorting, kind=_PICKS):
            yield from _arm_problems(picks, graph)


def _mismatch(
    publisher: Endpoint, subscriber: Endpoint, culprit: str, severity: str
) -> Iterator[Problem]:
    topic = publisher.topic
    deaf = f"{subscriber.node} hears nothing from {publisher.node} on {topic}"
    if publisher.kind != subscriber.kind:
        message = (
            f"{deaf}: it expects {subscriber.kind}, and is sent {publisher.kind}. "
            f"Change the type in {culprit}, or use another topic."
        )
        yield Problem(severity, "type_mismatch", topic, message)
        return
    verdict, reason = qos_check_compatible(publisher.qos, subscriber.qos)
    if verdict == QoSCompatibility.ERROR:
        clashes = [part.strip() for part in reason.split(";") if "ERROR: " in part]
        why = "; ".join(clash.removeprefix("ERROR: ").lower() for clash in clashes)
        message = f"{deaf}, since their QoS differs: {why}. Change the QoS in {culprit}."
        yield Problem(severity, "qos_mismatch", topic, message)


def _arm_problems(picks: Endpoint, graph: Graph) -> Iterator[Problem]:
    topic, poses = picks.topic, f"{picks.topic}_pose"
    controllers = _controllers(graph.subscribers(topic=topic))
    for controller in controllers:
        if controller.qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            message = (
                f"{controller.node} subscribes to {topic} as best effort, so it may miss a cancel "
                "and make a wrong pick. Make its subscription reliable."
            )
            yield Problem(WARNING, "unreliable_picks", topic, message)
    takes_poses = _controllers(graph.subscribers(topic=poses))
    if controllers or (takes_poses and graph.publishers(topic=poses)):
        return
    strays = [
        each for each in graph.subscribers(kind=_PICKS) if not graph.publishers(topic=each.topic)
    ]
    cure = "Start the arm's controller, in this ROS domain."
    if takes_poses:
        cure = f"{takes_poses[0].node} waits on {poses}. Set this arm's pick_pose to true."
    elif strays:
        cure = f"{strays[0].node} waits on {strays[0].topic}. Make the two names the same."
    yield Problem(ERROR, "no_listener", topic, f"No arm listens to {topic}. {cure}")


def _controllers(subscribers: list[Endpoint]) -> list[Endpoint]:
    return [each for each in subscribers if not each.node.rpartition("/")[2].startswith(_ONLOOKERS)]
