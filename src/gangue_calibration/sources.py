"""Fills a recording from a bag or a folder of pictures."""

from collections.abc import Callable
from pathlib import Path

from rosbags.typesys import Stores, get_typestore

from gangue_bags.bag import Bag
from gangue_bags.inputs import find_inputs
from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from gangue_calibration.recording import Recording
from gangue_perception.images import is_image, list_files, read_image
from gangue_ros import topics


def read_source(
    path: Path,
    recording: Recording,
    image_topic: str = "",
    encoder_topic: str | None = "",
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """An `encoder_topic` of None leaves the encoder out."""
    if not path.exists() or is_image(path):
        raise UserError(f"{path} is neither a bag nor a folder of pictures.")
    is_folder = path.is_dir() and not any(
        file.suffix in (".mcap", ".db3") or file.name == "metadata.yaml" for file in path.iterdir()
    )
    if is_folder:
        _read_folder(path, recording, on_progress)
    else:
        bag = Bag(path)
        if encoder_topic is None:
            bag.types = {topic: kind for topic, kind in bag.types.items() if "Joint" not in kind}
        settings = PlayerSettings(image_topic=image_topic, encoder_topic=encoder_topic or "")
        _read_bag(bag, settings, recording, on_progress)


def _read_folder(folder: Path, recording: Recording, on_progress: Callable[[], None]) -> None:
    pictures = [path for path in list_files(folder) if is_image(path)]
    if not pictures:
        raise UserError(f"{folder} is not a bag, and holds no pictures.")
    for path in pictures:
        grey = read_image(path, recording.bit_depth, recording.watch, grey=True)
        try:
            recording.add_picture(grey)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        on_progress()


def _read_bag(
    bag: Bag, settings: PlayerSettings, recording: Recording, on_progress: Callable[[], None]
) -> None:
    adders = {
        topics.IMAGE: recording.add_image,
        topics.IMAGE + topics.COMPRESSED_SUFFIX: recording.add_image,
        topics.ENCODER: recording.add_joints,
        topics.CAMERA_INFO: recording.add_camera_info,
    }
    inputs = find_inputs(bag, settings)
    wanted = {topic: adders[name] for topic, name in inputs.items() if name in adders}
    store = get_typestore(Stores.ROS2_JAZZY)
    for topic, nanoseconds, data in bag.read(wanted):
        wanted[topic](store.deserialize_cdr(data, bag.types[topic]), nanoseconds * 1e-9)
        on_progress()
