"""The two commands that the launch file calls."""

import importlib
import json
from dataclasses import asdict

import typer

from gangue_bringup.arguments import Arguments
from gangue_cli.output import print_json

app = typer.Typer()

_NODES = {
    "perception": ("gangue_perception.node", "PerceptionNode"),
    "sorting": ("gangue_sorting.node", "SortingNode"),
    "page": ("gangue_page.node", "PageNode"),
    "simulator": ("gangue_sim.node", "SimulatorNode"),
    "player": ("gangue_bags.player", "PlayerNode"),
}


@app.command(
    hidden=True, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def node(context: typer.Context, name: str) -> None:
    """Run one node. ROS's own arguments follow its name."""
    from gangue_ros.running import run_node

    if name not in _NODES:
        raise typer.BadParameter(f"The nodes are: {', '.join(_NODES)}.")
    module, node_class = _NODES[name]
    status = run_node(
        name, lambda: getattr(importlib.import_module(module), node_class)(), context.args
    )
    raise typer.Exit(status)


@app.command(hidden=True)
def describe(arguments: str) -> None:
    """Print the processes for the launch arguments in a JSON object."""
    from gangue_bringup.description import describe_cell

    print_json([asdict(process) for process in describe_cell(Arguments(**json.loads(arguments)))])
