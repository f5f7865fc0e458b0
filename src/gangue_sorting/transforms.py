"""The arms' bases, on /tf_static."""

from geometry_msgs.msg import Quaternion, Transform, TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from gangue_ros.inputs import LATCHED
from gangue_ros.stamps import now, to_header
from gangue_ros.topics import BELT_FRAME, TF_STATIC
from gangue_sorting.calibration import ArmBase, Calibration
from gangue_sorting.messages import to_vector


def publish_arm_bases(node: Node, calibration: Calibration) -> None:
    """Once is enough: the node keeps the publisher, which repeats it to late listeners."""
    if calibration.arms:
        transforms = [_to_transform(base, now(node)) for base in calibration.arms.values()]
        publisher = node.create_publisher(TFMessage, TF_STATIC, LATCHED)
        publisher.publish(TFMessage(transforms=transforms))


def _to_transform(base: ArmBase, stamp: float) -> TransformStamped:
    x, y, z, w = base.rotation.as_quat().tolist()
    return TransformStamped(
        header=to_header(stamp, BELT_FRAME),
        child_frame_id=base.frame,
        transform=Transform(
            translation=to_vector((base.x, base.y, base.z)),
            rotation=Quaternion(x=x, y=y, z=z, w=w),
        ),
    )
