"""What the commands that run a deployed model or read labels have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from gangue_cli.output import console

Model = Annotated[str, typer.Option(help="An ONNX file, or the name of a shipped model.")]
Device = Annotated[
    str, typer.Option(help="cpu (OpenVINO), ort-cpu (ONNX Runtime) or cuda (untested).")
]
Threshold = Annotated[
    float | None, typer.Option(help="The lowest score that counts.", show_default="the model's")
]
Rename = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW", help="Rename a class, or leave it out with 'OLD='. Repeatable."
    ),
]
DATA_HELP = "A folder of YOLO, Labelme, LabelImg or COCO labels, a data.yaml or a COCO file."


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one step. The bar shows only in a terminal."""
    from rich.progress import Progress

    errors = console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)
