"""What is wrong with the install, whether or not a cell runs."""

import importlib
import platform
import shutil
from pathlib import Path

from gangue_base.errors import UserError
from gangue_doctor.problems import ERROR, WARNING, Problem, Section

# Between them they import every library and message that a cell needs.
_NODES = ("gangue_perception.node", "gangue_sorting.node", "gangue_bags.player")
_SHARED_MEMORY_MB = 200  # each ROS process takes a segment of 32 MB: see config/dds


def import_problems() -> list[Problem]:
    for module in _NODES:
        try:
            importlib.import_module(module)
        except Exception as error:  # a library built for another NumPy raises all sorts
            message = (
                f"The nodes cannot start: {type(error).__name__}: {str(error).strip():.300}. On a "
                "ROS install, source the workspace's setup file and install requirements-ros.txt. "
                "Otherwise install gangue again. See docs/install.md."
            )
            return [Problem(ERROR, "broken_install", module, message)]
    return []


def examine_install(try_model: bool) -> Section:
    """Only for an install without import problems."""
    import cv2
    import numpy as np
    import rclpy

    from gangue_perception import Detector

    facts = [
        f"Python {platform.python_version()}",
        f"NumPy {np.__version__}",
        f"OpenCV {cv2.__version__}",
        rclpy.get_rmw_implementation_identifier(),
    ]
    problems = shared_memory_problems()
    if try_model:
        try:
            Detector(threads=1).detect(np.zeros((720, 1280, 3), np.uint8))
            facts.append("the shipped model runs")
        except UserError as error:
            problems.insert(0, Problem(ERROR, "model", "perception", str(error)))
    return Section("install", facts, problems)


def shared_memory_problems(folder: Path = Path("/dev/shm")) -> list[Problem]:
    free = shutil.disk_usage(folder).free >> 20 if folder.is_dir() else 0
    if free >= _SHARED_MEMORY_MB:
        return []
    message = (
        f"{folder} has {free} MB free, and a cell needs about {_SHARED_MEMORY_MB} MB to carry its "
        "frames. In Docker, add --ipc=host or --shm-size=512m. Otherwise stop ROS, and delete "
        f"what killed nodes have left: {folder}/fast*."
    )
    return [Problem(WARNING, "shared_memory", str(folder), message)]
