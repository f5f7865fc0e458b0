"""The launch file's arguments, as options of the commands that share them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gangue_bringup.arguments import MEANINGS
from gangue_cli.output import console

if TYPE_CHECKING:
    from gangue_bags.bag import Bag

BagPath = Annotated[Path, typer.Argument(help="A bag's folder, or an .mcap, .db3 or .bag file.")]
ParamsFile = Annotated[str, typer.Option(help=MEANINGS["params_file"])]
Namespace = Annotated[str, typer.Option(help=MEANINGS["namespace"])]
Model = Annotated[str, typer.Option(help=MEANINGS["model"])]
Device = Annotated[str, typer.Option(help=MEANINGS["device"])]
ImageTopic = Annotated[str, typer.Option(help=MEANINGS["image_topic"])]
NirTopic = Annotated[str, typer.Option(help=MEANINGS["nir_topic"])]
EncoderTopic = Annotated[str, typer.Option(help=MEANINGS["encoder_topic"])]


def open_bag(path: Path) -> "Bag":
    from gangue_bags.bag import Bag

    bag = Bag(path)
    if bag.damage:
        console(stderr=True).print(f"warning: {bag.damage}")
    return bag
