"""The perception node's settings."""

from typing import Literal

from gangue_base.settings import Settings, setting


class PerceptionSettings(Settings):
    """The perception node."""

    model: str = setting("belt", "An .onnx file, or the name of a shipped model.")
    device: str = setting("cpu", "What runs the model. docs/detector.md lists the devices.")
    threads: int = setting(
        2, "Threads for the network. One costs less CPU time, and adds latency.", within=(1, 256)
    )
    score_threshold: float | None = setting(
        None, "Boxes that score less are dropped. Unset, it is the model's own.", within=(0.001, 1)
    )
    image_transport: Literal["auto", "raw", "compressed"] = setting(
        "auto", "'auto' takes the compressed topic only while nobody publishes the raw one."
    )
    bit_depth: int = setting(
        16, "How many of the bits of a 16-bit image the camera uses.", within=(8, 16)
    )
    pair_tolerance: float = setting(
        0.005,
        "The most by which the stamps of a colour frame and its near-infrared partner differ.",
        unit="s",
        within=(0, 0.5),
    )
    autostart: bool = setting(True, "Become active without waiting for a lifecycle manager.")
