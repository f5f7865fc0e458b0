"""`gangue run`: the launch file's cell, without `ros2 launch`."""

import inspect
import signal
import time
from typing import Any

import typer

from gangue_base.errors import UserError
from gangue_bringup.arguments import MEANINGS, SWITCHES, Arguments

app = typer.Typer()


def run(pairs: list[str] | None, **options: Any) -> None:
    """Run the cell, as bringup.launch.py does. Ctrl-C stops it."""
    from gangue_bringup.description import describe_cell
    from gangue_bringup.supervisor import Supervisor

    given = {name: str(value) for name, value in options.items() if value}
    for name, marker, value in (pair.partition(":=") for pair in pairs or ()):
        if not marker or name not in MEANINGS:
            raise UserError(f"'{name}' is not NAME:=VALUE, for one of {', '.join(MEANINGS)}.")
        given[name] = value
    processes = describe_cell(Arguments(**given))
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores the first
        signal.signal(number, signal.default_int_handler)
    try:
        with Supervisor(processes) as supervisor:
            while (status := supervisor.poll()) is None:
                time.sleep(0.1)
    except KeyboardInterrupt:
        status = 0
    raise typer.Exit(status)


def _option(name: str) -> inspect.Parameter:
    flag = f"--{name.replace('_', '-')}"
    is_switch = name in SWITCHES
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=typer.Option(False if is_switch else None, flag, help=MEANINGS[name]),
        annotation=bool if is_switch else str,
    )


_PAIRS = inspect.Parameter(
    "pairs",
    inspect.Parameter.KEYWORD_ONLY,
    default=typer.Argument(None, help="Options as ros2 launch spells them, such as sim:=true."),
    annotation=list[str],
)
# The options are the launch file's arguments, which are declared once.
run.__signature__ = inspect.Signature([_PAIRS, *map(_option, MEANINGS)])  # type: ignore[attr-defined]
app.command()(run)
