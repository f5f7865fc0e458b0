"""Between the sorter's values and ROS messages."""

import math
from dataclasses import asdict

from gangue import msg
from geometry_msgs.msg import Pose, PoseStamped, Vector3
from sensor_msgs.msg import CameraInfo
from vision_msgs.msg import Detection2DArray

from gangue_ros.stamps import to_header, to_seconds, to_stamp
from gangue_ros.topics import BELT_FRAME
from gangue_sorting import values

_PICK_NUMBERS = (
    "window_start_x",
    "window_end_x",
    "belt_travel",
    "belt_speed",
    "encoder_position",
    "gripper_opening",
    "mass",
    "confidence",
)


def from_detections(message: Detection2DArray, image_size: tuple[int, int] | None) -> values.Frame:
    detections = [
        values.Detection(
            detection.bbox.center.position.x,
            detection.bbox.center.position.y,
            detection.bbox.size_x,
            detection.bbox.size_y,
            [(result.hypothesis.class_id, result.hypothesis.score) for result in detection.results],
        )
        for detection in message.detections
    ]
    return values.Frame(to_seconds(message.header.stamp), detections, image_size)


def from_camera_info(message: CameraInfo) -> values.CameraInfo:
    roi = message.roi
    return values.CameraInfo(
        message.width,
        message.height,
        tuple(map(float, message.k)),
        tuple(map(float, message.d)),
        message.distortion_model,
        (message.binning_x, message.binning_y),
        (roi.x_offset, roi.y_offset, roi.width, roi.height),
    )


def from_arm_status(message: msg.ArmStatus) -> values.ArmStatus:
    stamp = to_seconds(message.header.stamp)
    return values.ArmStatus(stamp, message.state, message.pick_id, message.message)


def to_arm_status(status: values.ArmStatus) -> msg.ArmStatus:
    return msg.ArmStatus(
        header=to_header(status.stamp),
        state=int(status.state),
        pick_id=status.pick_id,
        message=status.message,
    )


def from_pick_result(message: msg.PickResult) -> values.PickResult:
    stamp = to_seconds(message.header.stamp)
    return values.PickResult(stamp, message.id, message.revision, message.outcome, message.reason)


def to_pick_result(result: values.PickResult) -> msg.PickResult:
    return msg.PickResult(
        header=to_header(result.stamp),
        id=result.id,
        revision=result.revision,
        outcome=int(result.outcome),
        reason=result.reason,
    )


def to_pick(pick: values.PickTarget) -> msg.PickTarget:
    return msg.PickTarget(
        header=to_header(pick.stamp, BELT_FRAME),
        id=pick.id,
        revision=pick.revision,
        action=int(pick.action),
        lump_id=pick.lump_id,
        pose=to_pose(pick.x, pick.y, pick.z, pick.yaw),
        grasp_time=to_stamp(pick.grasp_time),
        commit_time=to_stamp(pick.commit_time),
        size=to_vector(pick.size),
        class_name=pick.class_name,
        **{name: float(getattr(pick, name)) for name in _PICK_NUMBERS},
    )


def from_pick(message: msg.PickTarget, arm: str) -> values.PickTarget:
    position, turn, size = message.pose.position, message.pose.orientation, message.size
    return values.PickTarget(
        arm=arm,
        stamp=to_seconds(message.header.stamp),
        id=message.id,
        revision=message.revision,
        action=values.Action(message.action),
        lump_id=message.lump_id,
        x=position.x,
        y=position.y,
        z=position.z,
        yaw=2 * math.atan2(turn.z, turn.w),
        grasp_time=to_seconds(message.grasp_time),
        commit_time=to_seconds(message.commit_time),
        size=(size.x, size.y, size.z),
        class_name=message.class_name,
        **{name: getattr(message, name) for name in _PICK_NUMBERS},
    )


def to_pick_pose(pick: values.PickTarget) -> PoseStamped:
    pose = to_pose(pick.x, pick.y, pick.z, pick.yaw)
    return PoseStamped(header=to_header(pick.grasp_time, BELT_FRAME), pose=pose)


def to_lumps(array: values.LumpArray) -> msg.LumpArray:
    lumps = [
        msg.Lump(
            id=lump.id,
            class_name=lump.class_name,
            confidence=float(lump.confidence),
            pose=to_pose(lump.x, lump.y, lump.z, lump.yaw),
            size=to_vector(lump.size),
            mass=float(lump.mass),
            arm=lump.arm,
            committed=bool(lump.committed),
            reason=str(lump.reason),
        )
        for lump in array.lumps
    ]
    header = to_header(array.stamp, BELT_FRAME)
    return msg.LumpArray(header=header, belt_travel=float(array.belt_travel), lumps=lumps)


def to_cell_status(status: values.CellStatus) -> msg.CellStatus:
    return msg.CellStatus(
        header=to_header(status.stamp, BELT_FRAME),
        run_id=status.run_id,
        state=int(status.state),
        faults=[msg.Finding(**asdict(fault)) for fault in status.faults],
        warnings=[msg.Finding(**asdict(warning)) for warning in status.warnings],
        belt_travel=float(status.belt_travel),
        belt_speed=float(status.belt_speed),
        view_start_x=float(status.view_start_x),
        view_end_x=float(status.view_end_x),
        arms=[msg.ArmSummary(**asdict(arm)) for arm in status.arms],
        frames=status.frames,
        picks=status.picks,
        cancels=status.cancels,
        outcomes=[
            msg.OutcomeCount(
                class_name=ended.class_name,
                outcome=str(ended.outcome),
                reason=str(ended.reason),
                count=ended.count,
                mass=float(ended.mass),
            )
            for ended in status.outcomes
        ],
    )


def to_pose(x: float, y: float, z: float, yaw: float = 0.0) -> Pose:
    pose = Pose()
    pose.position.x, pose.position.y, pose.position.z = float(x), float(y), float(z)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return pose


def to_vector(size: tuple[float, float, float]) -> Vector3:
    return Vector3(x=float(size[0]), y=float(size[1]), z=float(size[2]))
