"""From the user's arguments to the processes of a cell."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from gangue_base.settings import Settings, each_setting, flatten, load_settings, nest
from gangue_bringup.arguments import Arguments
from gangue_bringup.params_file import read_params_file
from gangue_bringup.process import Process
from gangue_bringup.transport import node_environment
from gangue_perception.settings import PerceptionSettings
from gangue_ros import topics
from gangue_sim.node_settings import SimulatorSettings
from gangue_sorting.node_settings import SortingNodeSettings

NODE_SETTINGS: dict[str, type[Settings]] = {
    "perception": PerceptionSettings,
    "sorting": SortingNodeSettings,
    "simulator": SimulatorSettings,
    "player": PlayerSettings,
}
_LOG_LEVELS = ("debug", "info", "warn", "error", "fatal")


def describe_cell(arguments: Arguments) -> list[Process]:
    """Checks the arguments and the parameter file, so that a mistake gets one message."""
    sim, use_sim_time = _switch(arguments, "sim"), _switch(arguments, "use_sim_time")
    if sim and arguments.bag:
        raise UserError("sim and bag cannot be used together. Choose one source of frames.")
    if not sim and (arguments.scenario or arguments.seed):
        raise UserError("scenario and seed describe a simulated belt. Add sim, or leave them out.")
    log_level = arguments.log_level.lower() or "info"
    if log_level not in _LOG_LEVELS:
        raise UserError(f"log_level is '{log_level}'. Choose from: {', '.join(_LOG_LEVELS)}.")

    source = "simulator" if sim else "player" if arguments.bag else ""
    root = {"simulator": topics.SIM_NAMESPACE, "player": topics.REPLAY_NAMESPACE, "": ""}[source]
    namespace = f"{root}/{_checked_name(arguments, 'namespace').strip('/')}".rstrip("/") or "/"
    parameters = _parameters(arguments, source)
    remappings = {topics.CLOCK: "clock"} if source else _input_remappings(arguments)
    environment = node_environment(
        this_machine_only=bool(source) and not _switch(arguments, "share")
    )

    processes = []
    for node in filter(None, ("perception", "sorting", source)):
        values = parameters[node]
        follows_clock = values.pop("use_sim_time", False) is True or use_sim_time
        origin = f"{arguments.params_file}, {node}" if arguments.params_file else node
        settings = load_settings(NODE_SETTINGS[node], nest(values), origin)
        values = {name: value for name, _, value in each_setting(settings) if name in values}
        if source:
            follows_clock = source == "player" and node != source
        values["use_sim_time"] = follows_clock
        ros_arguments = ["--log-level", log_level]
        for name, value in values.items():
            if value is not None:
                ros_arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for name, target in remappings.items():
            ros_arguments += ["-r", f"{name}:={target}"]
        processes.append(Process(node, namespace, ros_arguments, environment, node != source))
    return processes


def _parameters(arguments: Arguments, source: str) -> dict[str, dict[str, Any]]:
    parameters: dict[str, dict[str, Any]] = {node: {} for node in NODE_SETTINGS}
    if arguments.params_file:
        path = Path(arguments.params_file).expanduser()
        parameters = read_params_file(path, NODE_SETTINGS, arguments.namespace)
    for node, group in NODE_SETTINGS.items():
        given = {name: getattr(arguments, name, "") for name in group.model_fields}
        parameters[node] |= {name: value for name, value in given.items() if value}
    sorting = parameters["sorting"]
    if source:
        # No real arm is listening, and these lumps must not count in the real cell's ledger.
        sorting |= {"start_enabled": True, "allowed_simulation_models": [_model_name(parameters)]}
        sorting.pop("ledger.path", None)
    if source == "simulator":
        parameters["sorting"] = _on_simulated_belt(sorting, parameters["simulator"])
    if source == "player":
        parameters["player"]["bag"] = str(Path(arguments.bag).expanduser())
        arms = {name.split(".")[1] for name in sorting if name.startswith("arms.")}
        sorting |= {f"arms.{arm}.feedback": False for arm in arms}
    return parameters


def _model_name(parameters: dict[str, dict[str, Any]]) -> str:
    from gangue_perception.model_file import read_model

    model = parameters["perception"].get("model")
    return read_model(model and str(model))[1].name


def _on_simulated_belt(sorting: dict[str, Any], simulator: dict[str, Any]) -> dict[str, Any]:
    """The scenario's camera, encoder and arms take the place of those of the user's cell."""
    from gangue_sim.commissioning import calibration, sorting_settings
    from gangue_sim.scenario import load_scenario
    from gangue_sorting.calibration import save_calibration

    scenario = load_scenario(str(simulator.get("scenario", SimulatorSettings().scenario)))
    hardware = ("arms.", "encoder.", "camera.")
    own = {name: value for name, value in sorting.items() if not name.startswith(hardware)}
    cell = flatten(sorting_settings(scenario).model_dump(exclude_unset=True))
    camera = calibration(scenario)
    digest = hashlib.sha256(camera.model_dump_json().encode()).hexdigest()[:12]
    ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    path = ros_home / "gangue" / f"simulated-camera-{digest}.yaml"
    save_calibration(camera, path)
    return cell | own | {"calibration": str(path)}


def _input_remappings(arguments: Arguments) -> dict[str, str]:
    image = _checked_name(arguments, "image_topic")
    remappings = {
        topics.IMAGE: image,
        topics.CAMERA_INFO: image and topics.camera_info_beside(image),
        topics.NIR_IMAGE: _checked_name(arguments, "nir_topic"),
        topics.ENCODER: _checked_name(arguments, "encoder_topic"),
    }
    return {name: target for name, target in remappings.items() if target}


def _checked_name(arguments: Arguments, argument: str) -> str:
    name: str = getattr(arguments, argument).strip().rstrip("/")
    if name and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise UserError(
            f"{argument} is '{name}', which is not a ROS name. Between slashes, use letters, "
            "digits and underscores, and start with a letter."
        )
    return name


def _switch(arguments: Arguments, name: str) -> bool:
    value = getattr(arguments, name).strip().lower()
    if value not in ("", "true", "false", "1", "0"):
        raise UserError(f"{name} is '{value}'. Give true or false.")
    return value in ("true", "1")
