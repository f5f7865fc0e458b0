"""`gangue simulate` and `gangue sweep`: the sorter against a simulated cell, without ROS."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gangue_base.errors import UserError
from gangue_cli.output import JsonOption, console, print_json

if TYPE_CHECKING:
    from gangue_sim.scenario import Scenario

app = typer.Typer()

ScenarioOption = Annotated[
    str,
    typer.Option(
        "--scenario",
        metavar="NAME|FILE",
        help="nominal, full-load, overload, stop-and-go, arm-failure, fast-belt, or a file.",
    ),
]
PolicyOption = Annotated[
    str | None, typer.Option(help="lookahead (the default), fifo, spt or heaviest.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same run.")]
SecondsOption = Annotated[
    float | None, typer.Option(help="Simulated time, instead of the scenario's.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a sorter's setting, as in tracking.height_correction=false. Repeatable.",
    ),
]


@app.command()
def simulate(
    scenario_name: ScenarioOption = "nominal",
    policy: PolicyOption = None,
    seed: SeedOption = 0,
    seconds: SecondsOption = None,
    changes: SetOption = None,
    rendered: Annotated[
        bool, typer.Option("--rendered", help="Run the real detector on rendered frames.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="The model to run; implies --rendered.")] = None,
    ledger: Annotated[
        Path | None, typer.Option(help="Write a new ledger here, for 'gangue report'.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the sorter on a simulated belt, and judge it by the truth."""
    from gangue_sim.commissioning import sorting_settings
    from gangue_sim.offline import OfflineRun, recording
    from gangue_sim.summary import print_summary

    scenario = _scenario(scenario_name, seconds, policy, changes)
    policy = sorting_settings(scenario).planning.policy
    detector = None
    if rendered or model:
        from gangue_sim.rendered_boxes import RenderedDetector

        detector = RenderedDetector(scenario, seed, model)
    with recording(ledger, scenario) as on_ended:
        run = OfflineRun(scenario, seed, detector=detector, on_ended=on_ended)
        run.run(scenario.seconds)
    summary = {
        "scenario": scenario_name,
        "policy": policy,
        "seed": seed,
        "detections": "rendered" if detector else "synthetic",
        **run.summary(),
    }
    if as_json:
        print_json(summary)
    else:
        print_summary(summary, console())


@app.command()
def sweep(
    scenario_name: ScenarioOption = "nominal",
    speeds: Annotated[
        list[float] | None,
        typer.Option("--speed", help="A belt speed in m/s. Repeatable; 0.4, 0.8 and 1.5 if none."),
    ] = None,
    max_arms: Annotated[int, typer.Option(min=1, max=32, help="Try 1 to this many arms.")] = 4,
    target: Annotated[
        float, typer.Option(min=0, max=1, help="The share of pickable gangue mass to remove.")
    ] = 0.95,
    policy: PolicyOption = None,
    seed: SeedOption = 0,
    seconds: SecondsOption = None,
    changes: SetOption = None,
    plot: Annotated[Path, typer.Option(help="The picture: .png, .svg or .pdf.")] = Path(
        "sweep.png"
    ),
    as_json: JsonOption = False,
) -> None:
    """Plot how many arms a scenario's feed needs, at several belt speeds."""
    from rich.progress import track

    from gangue_sim import sweep as sweeps
    from gangue_sim.summary import print_sweep

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"The plot's name must end in .png, .svg or .pdf, and it is {plot}.")
    scenario = _scenario(scenario_name, seconds, policy, changes)
    cells = sweeps.variants(scenario, speeds or [0.4, 0.8, 1.5], max_arms)
    progress = console(stderr=True)
    trials = [sweeps.trial(cell, seed) for cell in track(cells, "Simulating", console=progress)]
    result = {"target": target, "arms_needed": sweeps.arms_needed(trials, target), "runs": trials}
    if as_json:
        print_json(result)
    else:
        print_sweep(result, console())
    sweeps.plot(scenario, trials, target, plot)
    progress.print(f"Wrote {plot}")


def _scenario(
    name: str, seconds: float | None, policy: str | None, changes: list[str] | None
) -> "Scenario":
    from gangue_sim.scenario import changed, load_scenario

    scenario = load_scenario(name)
    if seconds is not None:
        scenario = changed(scenario, {"seconds": seconds})
    for change in [*(changes or []), *([f"planning.policy={policy}"] if policy else [])]:
        key, equals, text = change.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, and '{change}' has no '='.")
        value: Any = text.strip()
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        scenario = changed(scenario, {"sorter": value})
    return scenario
