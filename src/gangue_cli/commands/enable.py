"""`gangue enable`: the enable service, for machines without `ros2 service call`."""

from typing import Annotated

import typer

from gangue_bringup.arguments import Arguments
from gangue_cli.cell_options import Namespace
from gangue_cli.output import console

app = typer.Typer()


@app.command()
def enable(
    namespace: Namespace = "",
    off: Annotated[bool, typer.Option("--off", help="Switch picking off instead.")] = False,
) -> None:
    """Switch a running cell's picking on. The arms may move at once."""
    from gangue_bringup.description import namespace_of
    from gangue_bringup.enabling import set_enabled

    console().print(set_enabled(namespace_of(Arguments(namespace=namespace)), enabled=not off))
