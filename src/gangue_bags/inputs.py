"""Finds a cell's inputs among the topics of a bag."""

from gangue_bags.bag import Bag
from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from gangue_ros import topics

_RAW, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_DETECTIONS = "vision_msgs/msg/Detection2DArray"


def find_inputs(bag: Bag, settings: PlayerSettings) -> dict[str, str]:
    """Maps each input's topic in the bag to the cell's name for it. The camera is first."""
    return find_pictures(bag, settings) | _in_bag(bag, _find_encoder(bag, settings))


def find_pictures(bag: Bag, settings: PlayerSettings) -> dict[str, str]:
    """The cameras and their camera_info."""
    cameras = find_cameras(bag, settings)
    info = topics.camera_info_beside(next(iter(cameras)))
    return cameras | _in_bag(bag, {info: topics.CAMERA_INFO})


def find_recorded_detections(bag: Bag, settings: PlayerSettings, topic: str) -> dict[str, str]:
    """The sorter's inputs, for a replay without the frames."""
    found = _of_type(bag, _DETECTIONS)
    detections = _choose(bag, "detections_topic", topic, found, found)
    if detections is None:
        raise UserError(f"{bag.path} has no detections. Its topics: {_listed([*bag.types])}.")
    folder = detections[: detections.rfind("/") + 1]
    inputs = {detections: topics.DETECTIONS} | {folder + name: name for name in topics.LATCHED}
    infos = _of_type(bag, "sensor_msgs/msg/CameraInfo")
    if settings.image_topic or len(infos) != 1:
        infos = [f"/{topics.camera_info_beside(settings.image_topic or topics.IMAGE).lstrip('/')}"]
    return _in_bag(bag, inputs | {infos[0]: topics.CAMERA_INFO} | _find_encoder(bag, settings))


def find_cameras(bag: Bag, settings: PlayerSettings) -> dict[str, str]:
    images = _of_type(bag, _RAW, _COMPRESSED)
    nir_images = [topic for topic in images if "/nir/" in f"/{topic}"]
    cameras = [
        topic
        for topic in images
        if topic not in nir_images
        and not topics.is_our_picture(topic)
        and topic.strip("/") != settings.nir_topic.strip("/")
    ]
    image = _choose(bag, "image_topic", settings.image_topic, images, cameras)
    if image is None:
        cure = " Replay it with --from-detections." if _of_type(bag, _DETECTIONS) else ""
        raise UserError(
            f"{bag.path} has no camera images.{cure} Its topics: {_listed([*bag.types])}."
        )
    camera = topics.camera_info_beside(image).removesuffix("camera_info")
    beside = [topic for topic in nir_images if topic.startswith(camera)]
    nir = _choose(bag, "nir_topic", settings.nir_topic, images, beside)
    return _in_bag(bag, {image: topics.IMAGE, nir or "": topics.NIR_IMAGE})


def _find_encoder(bag: Bag, settings: PlayerSettings) -> dict[str, str]:
    joints = _of_type(bag, "sensor_msgs/msg/JointState")
    belts = [topic for topic in joints if topic.endswith(topics.ENCODER)]
    encoder = _choose(bag, "encoder_topic", settings.encoder_topic, joints, belts or joints)
    return {encoder or "": topics.ENCODER}


def _in_bag(bag: Bag, inputs: dict[str, str]) -> dict[str, str]:
    return {
        topic: name + (topics.COMPRESSED_SUFFIX if bag.types[topic] == _COMPRESSED else "")
        for topic, name in inputs.items()
        if topic in bag.types
    }


def _of_type(bag: Bag, *types: str) -> list[str]:
    return sorted(topic for topic, type_name in bag.types.items() if type_name in types)


def _choose(
    bag: Bag, argument: str, given: str, possible: list[str], likely: list[str]
) -> str | None:
    if given:
        name = given.strip("/")
        for wanted in (name, name + topics.COMPRESSED_SUFFIX):
            for topic in possible:
                if topic.strip("/") == wanted:
                    return topic
        raise UserError(
            f"{bag.path} has no {given}. Set {argument} to one of: {_listed(possible)}."
        )
    # A raw topic and its compressed twin are one camera.
    twins = {topic + topics.COMPRESSED_SUFFIX for topic in likely}
    distinct = [topic for topic in likely if topic not in twins]
    if len(distinct) > 1:
        raise UserError(f"{bag.path} is ambiguous. Set {argument} to one of: {_listed(distinct)}.")
    return distinct[0] if distinct else None


def _listed(names: list[str]) -> str:
    return ", ".join(names) or "none"
