"""Each node's settings, from the parameter file and the arguments."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from gangue_bags.settings import PlayerSettings
from gangue_base.settings import Settings, flatten, load_settings, nest
from gangue_bringup.arguments import Arguments
from gangue_bringup.params_file import read_params_file
from gangue_page.settings import PageSettings
from gangue_perception.settings import PerceptionSettings
from gangue_sim.node_settings import SimulatorSettings
from gangue_sorting.node_settings import SortingNodeSettings

NODE_SETTINGS: dict[str, type[Settings]] = {
    "perception": PerceptionSettings,
    "sorting": SortingNodeSettings,
    "page": PageSettings,
    "simulator": SimulatorSettings,
    "player": PlayerSettings,
}


class CellSettings(NamedTuple):
    nodes: dict[str, Any]  # as NODE_SETTINGS says
    on_sim_time: set[str]  # the nodes that the parameter file puts on /clock


def cell_settings(arguments: Arguments, source: str, *, arm_feedback: bool = False) -> CellSettings:
    """`source` is the node that stands in for the camera: 'simulator', 'player' or none."""
    values: dict[str, dict[str, Any]] = {node: {} for node in NODE_SETTINGS}
    if arguments.params_file:
        path = Path(arguments.params_file).expanduser()
        values = read_params_file(path, NODE_SETTINGS, arguments.namespace)
    on_sim_time = {node for node in values if values[node].pop("use_sim_time", False) is True}
    for node, group in NODE_SETTINGS.items():
        given = {name: getattr(arguments, name, "") for name in group.model_fields}
        values[node] |= {name: value for name, value in given.items() if value}
    if arguments.page_port:
        values["page"]["port"] = arguments.page_port
    sorting = values["sorting"]
    if source:
        # No real arm is listening, and these lumps must not count in the real cell's ledger.
        model = _model_name(values["perception"].get("model"))
        sorting |= {"start_enabled": True, "allowed_simulation_models": [model]}
        sorting.pop("ledger.path", None)
    if source == "simulator":
        values["sorting"] = _on_simulated_belt(sorting, values["simulator"])
    if source == "player":
        values["player"]["bag"] = str(Path(arguments.bag).expanduser())
    if source == "player" and not arm_feedback:
        arms = {name.split(".")[1] for name in sorting if name.startswith("arms.")}
        sorting |= {f"arms.{arm}.feedback": False for arm in arms}
    origin = f"{arguments.params_file}, " if arguments.params_file else ""
    nodes = {
        node: load_settings(group, nest(values[node]), origin + node)
        for node, group in NODE_SETTINGS.items()
    }
    return CellSettings(nodes, on_sim_time)


def _model_name(model: object) -> str:
    from gangue_perception.model_file import read_model

    return read_model(str(model) if model else None)[1].name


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
