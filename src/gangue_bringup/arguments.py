"""The arguments of the launch file and of `gangue run`.

Only the standard library is used here, since `ros2 launch` runs on the system's Python.
"""

from dataclasses import dataclass, field, fields


def _argument(meaning: str) -> str:
    return field(default="", metadata={"meaning": meaning})


@dataclass(frozen=True)
class Arguments:
    """All are text, as launch gives them. An empty one was not given."""

    params_file: str = _argument("A parameter file. Start from a copy of config/cell.yaml.")
    namespace: str = _argument("The cell's namespace. Another camera is another namespace.")
    model: str = _argument("An .onnx file, or the name of a shipped model. Default: belt.")
    device: str = _argument("What runs the model. Default: cpu.")
    image_topic: str = _argument("The camera's image topic, live or in the bag.")
    nir_topic: str = _argument("The near-infrared image topic, for a four-channel model.")
    encoder_topic: str = _argument("The encoder's JointState topic, live or in the bag.")
    use_sim_time: str = _argument("Follow /clock, as with 'ros2 bag play --clock'.")
    log_level: str = _argument("debug, info, warn, error or fatal. Default: info.")
    page: str = _argument("Serve the operator's page.")
    page_port: str = _argument("Serve the operator's page on this port. Default: 8470.")
    sim: str = _argument("Sort a simulated belt, under /sim.")
    scenario: str = _argument("The simulated belt: a scenario's name or file. Default: nominal.")
    seed: str = _argument("Chooses the simulated lumps, belt and light. Default: 0.")
    bag: str = _argument("Play a bag's inputs through the cell, under /replay.")
    arm_feedback: str = _argument("With bag, listen to the arms' controllers, as a real cell does.")
    share: str = _argument("Let other machines see a simulated or replayed cell.")


MEANINGS: dict[str, str] = {each.name: each.metadata["meaning"] for each in fields(Arguments)}
SWITCHES = ("use_sim_time", "page", "sim", "arm_feedback", "share")
