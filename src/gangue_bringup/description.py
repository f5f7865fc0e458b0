"""From the user's arguments to the processes of a cell."""

import json
import re

from gangue_base.errors import UserError
from gangue_base.settings import flatten
from gangue_bringup.arguments import Arguments
from gangue_bringup.cell_settings import cell_settings
from gangue_bringup.process import Process
from gangue_bringup.transport import node_environment
from gangue_ros import topics

_LOG_LEVELS = ("debug", "info", "warn", "error", "fatal")
# A real robot must follow neither the clock nor the frames of a cell that is not real.
_KEPT_APART = {topics.CLOCK: "clock", topics.TF_STATIC: "tf_static"}
_CELL = ("perception", "sorting")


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
    namespace = namespace_of(arguments, root)
    settings, on_sim_time = cell_settings(
        arguments, source, arm_feedback=_switch(arguments, "arm_feedback")
    )
    page = "page" if _switch(arguments, "page") or arguments.page_port else ""
    remappings = _KEPT_APART if source else input_remappings(arguments)
    environment = node_environment(
        this_machine_only=bool(source) and not _switch(arguments, "share")
    )

    processes = []
    for node in filter(None, (*_CELL, source, page)):
        values = flatten(settings[node].model_dump(exclude_unset=True))
        follows_clock = source == "player" if source else use_sim_time or node in on_sim_time
        values["use_sim_time"] = follows_clock and node in _CELL
        ros_arguments = ["--log-level", log_level]
        for name, value in values.items():
            if value is not None:
                ros_arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for name, target in remappings.items():
            ros_arguments += ["-r", f"{name}:={target}"]
        restart, essential = node in _CELL, node != page
        processes.append(Process(node, namespace, ros_arguments, environment, restart, essential))
    return processes


def namespace_of(arguments: Arguments, root: str = "") -> str:
    return f"{root}/{_checked_name(arguments, 'namespace').strip('/')}".rstrip("/") or "/"


def input_remappings(arguments: Arguments) -> dict[str, str]:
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
