"""Fills a recording from a bag or a folder of pictures."""

from collections.abc import Callable
from pathlib import Path

from gangue_bags.arrivals import arrivals
from gangue_bags.bag import Bag
from gangue_bags.inputs import find_inputs, find_pictures
from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from gangue_calibration.messages import add_message
from gangue_calibration.recording import Recording
from gangue_perception.frame_log import FrameLog
from gangue_perception.images import is_image, list_files, read_image
from gangue_ros import topics

_WANTED = (topics.IMAGE, topics.ENCODER, topics.CAMERA_INFO)


def is_bag(path: Path) -> bool:
    if not path.exists() or is_image(path):
        raise UserError(f"{path} is neither a bag nor a folder of pictures.")
    return path.is_file() or any(any(path.glob(name)) for name in ("*.mcap*", "*.db3*"))


def read_folder(folder: Path, recording: Recording, on_progress: Callable[[], None]) -> None:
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


def read_bag(
    bag: Bag,
    recording: Recording,
    image_topic: str,
    encoder_topic: str | None,
    on_progress: Callable[[], None],
) -> None:
    """An `encoder_topic` of None leaves the encoder out, however many there are."""
    settings = PlayerSettings(image_topic=image_topic, encoder_topic=encoder_topic or "")
    found = (find_pictures if encoder_topic is None else find_inputs)(bag, settings)
    inputs = {topic: name for topic, name in found.items() if name.startswith(_WANTED)}
    log = FrameLog()
    for arrival in arrivals(bag, inputs, log):
        add_message(recording, arrival.message, arrival.seconds)
        on_progress()
    for cause, message in log.problems().items():
        recording.dropped[message] += log.drops[cause]
