"""The player node's settings."""

from gangue_base.settings import Settings, setting


class PlayerSettings(Settings):
    """The player node."""

    bag: str = setting("", "The recording: a folder, or an .mcap, .db3 or .bag file.")
    rate: float = setting(1.0, "Seconds of the bag for each second.", within=(0.01, 100))
    image_topic: str = setting("", "The camera in the bag. Needed if there are several.")
    nir_topic: str = setting("", "The near-infrared camera in the bag.")
    encoder_topic: str = setting("", "The encoder in the bag. Needed if there are several.")
