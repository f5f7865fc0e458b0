"""`gangue render`: a labelled data set from the simulator."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from gangue_base.errors import UserError
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def render(
    out: Annotated[Path, typer.Argument(help="A new folder for the data set.")],
    frames: Annotated[int, typer.Option(min=1, help="Frames in both splits together.")] = 1000,
    val_share: Annotated[
        float, typer.Option(min=0, max=1, help="Share of the frames that go to validation.")
    ] = 0.1,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same frames.")] = 0,
    condition: Annotated[
        Literal["all", "reference", "dim", "small", "stacked", "stained"],
        typer.Option(
            help="'all' ranges over cameras, belts and loads. The others keep to the reference "
            "cell: in all its conditions, or in one."
        ),
    ] = "all",
    size: Annotated[str, typer.Option(metavar="WxH", help="Size of the images.")] = "1280x720",
    nir: Annotated[bool, typer.Option("--nir", help="Add near-infrared frames.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Render simulated frames with their true boxes, as a YOLO data set."""
    from rich.progress import Progress

    from gangue_sim.dataset import write_dataset

    sides = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7*]\s*(\d{1,9})\s*", size)
    if not sides:
        raise UserError(f"--size is '{size}'. Give the width and height in pixels, as in 640x360.")
    validation = round(frames * val_share)
    counts = {"train": frames - validation, "val": validation}
    errors = console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("Rendering", total=frames)
        boxes = write_dataset(
            out,
            counts,
            seed,
            condition=condition,
            size=(int(sides[1]), int(sides[2])),
            near_infrared=nir,
            on_frame=lambda: progress.advance(task),
        )
    if as_json:
        print_json({"data": str(out / "data.yaml"), "frames": counts, "boxes": boxes})
    else:
        console().print(
            f"Wrote {out / 'data.yaml'}: {counts['train']} training and {counts['val']} validation "
            f"frames, with {boxes['coal']} lumps of coal and {boxes['gangue']} of gangue."
        )
