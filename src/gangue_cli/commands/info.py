from pathlib import Path
from typing import Annotated, Any

import typer

from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def info(
    name: Annotated[
        str, typer.Argument(help="An architecture, a model, a checkpoint or a run's folder.")
    ] = "belt",
    json: JsonOption = False,
) -> None:
    """Show what a model or an architecture is, with its parameters and GFLOPs at 640x640."""
    from gangue_perception.model_file import read_model, shipped_models
    from gangue_perception.networks.architecture import NAMED

    path = Path(name).expanduser()
    if name in shipped_models() or path.suffix == ".onnx":
        model = read_model(name)[1]
        facts = model.model_dump(exclude={"details"}) | model.details
    elif name.lower().split("+")[0] in NAMED or not (path.exists() or path.suffix or "/" in name):
        facts = _architecture_facts(name)
    else:
        facts = _checkpoint_facts(name)
    if json:
        print_json(facts)
        return
    for key, value in facts.items():
        shown = ", ".join(map(str, value)) if isinstance(value, tuple) else value
        console().print(f"{key.replace('_', ' '):<20}{shown}")


def _architecture_facts(name: str) -> dict[str, Any]:
    from gangue_perception.networks.architecture import parse_architecture
    from gangue_perception.networks.network import Network

    architecture = parse_architecture(name)
    channels = architecture.usual_channels
    facts = {"architecture": architecture.name, "box_loss": architecture.box_loss}
    return facts | {"channels": channels, "classes": 2} | Network(architecture, channels, 2).sizes()


def _checkpoint_facts(name: str) -> dict[str, Any]:
    from gangue_perception.training.checkpoints import load_checkpoint

    checkpoint = load_checkpoint(name)
    record = checkpoint.record
    return record.model_dump(exclude={"run"}) | checkpoint.network.sizes(record.input_size)
