"""Finds a cell's inputs among the topics of a bag."""

from gangue_bags.bag import Bag
from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from gangue_ros import topics

_RAW, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def find_inputs(bag: Bag, settings: PlayerSettings) -> dict[str, str]:
    """Maps each input's topic in the bag to the cell's name for it."""
    images = _of_type(bag, _RAW, _COMPRESSED)
    nir_images = [topic for topic in images if "/nir/" in f"/{topic}"]
    cameras = [
        topic
        for topic in images
        if topic not in nir_images
        and topics.DEBUG_IMAGE not in topic.split("/")
        and topic.strip("/") != settings.nir_topic.strip("/")
    ]
    image = _choose(bag, "image_topic", settings.image_topic, images, cameras)
    if image is None:
        raise UserError(f"{bag.path} has no camera images. Its topics: {_listed([*bag.types])}.")
    camera = topics.camera_info_beside(image).removesuffix("camera_info")
    beside = [topic for topic in nir_images if topic.startswith(camera)]
    nir = _choose(bag, "nir_topic", settings.nir_topic, images, beside)

    joints = _of_type(bag, "sensor_msgs/msg/JointState")
    belts = [topic for topic in joints if topic.endswith(topics.ENCODER)]
    encoder = _choose(bag, "encoder_topic", settings.encoder_topic, joints, belts or joints)

    inputs = {
        image: topics.IMAGE,
        nir: topics.NIR_IMAGE,
        encoder: topics.ENCODER,
        topics.camera_info_beside(image): topics.CAMERA_INFO,
    }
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
