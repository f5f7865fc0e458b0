"""Pixels to boxes."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Both libraries report usage to their makers as they are imported, unless told first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from gangue_perception.detections import Detections
    from gangue_perception.detector import Detector

__all__ = ["Detections", "Detector"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that importing the package loads no NumPy or OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{name.lower()}"), name)
