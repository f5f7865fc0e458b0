"""`gangue demo`: a simulated belt, sorted over real ROS 2 topics."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gangue_bringup.arguments import MEANINGS, Arguments
from gangue_cli.cell_options import Device, Model
from gangue_cli.output import JsonOption, console, print_json

if TYPE_CHECKING:
    from rich.table import Table

app = typer.Typer()


@app.command()
def demo(
    seconds: Annotated[float, typer.Option(min=1, help="How long the belt is fed.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help=MEANINGS["seed"])] = 0,
    scenario: Annotated[str, typer.Option(help=MEANINGS["scenario"])] = "",
    model: Model = "",
    device: Device = "",
    as_json: JsonOption = False,
) -> None:
    """Sort a simulated belt over real ROS 2 topics, which stay on this machine."""
    from rich.live import Live

    from gangue_bringup.demo import demo_scores, free_port

    port = free_port()
    choices = {"seed": str(seed), "scenario": scenario, "model": model, "device": device}
    arguments = Arguments(sim="true", page_port=str(port), **choices)
    terminal = console(stderr=True)
    terminal.print(f"Sorting a simulated belt for {seconds:g} s. Ctrl-C stops early.")
    terminal.print(f"Watch it at http://127.0.0.1:{port}/")
    score = None
    with (
        suppress(KeyboardInterrupt),
        Live("Starting the nodes...", console=terminal, transient=True, auto_refresh=False) as live,
        closing(demo_scores(arguments)) as scores,
    ):
        live.refresh()
        for score in scores:
            live.update(_table(score), refresh=True)
            if score["seconds"] >= seconds:
                break
    if score is None:
        raise typer.Abort
    if as_json:
        print_json(score)
    else:
        console().print(_table(score))


def _table(score: dict[str, Any]) -> "Table":
    from rich.table import Table

    def removed(prefix: str) -> str:
        count, mass = score[f"{prefix}_count_missed"], score[f"{prefix}_mass_missed"]
        return "-" if count is None else f"{1 - count:.1%} by count, {1 - mass:.1%} by mass"

    def measured(key: str, unit: str) -> str:
        return "-" if score[key] is None else f"{score[key]:.1f} {unit}"

    rows = {
        "Frames detected": f"{score['frames_detected']} of {score['frames_published']}",
        "Exposure to detections, median": measured("latency_ms_p50", "ms"),
        "Picks": score["picks"],
        "  on coal": score["coal_picked"],
        "  on a lump already picked": score["double_picks"],
        "Pick error, 95th percentile": measured("pick_error_mm_p95", "mm"),
        "Pickable gangue removed": removed("gangue"),
        "All gangue removed": removed("all_gangue"),
    }
    table = Table(title=f"Simulated cell after {score['seconds']:.0f} s", show_header=False)
    for name, value in rows.items():
        table.add_row(name, str(value))
    for message in score["faults"].values():
        table.add_row("Fault during the run", message)
    return table
