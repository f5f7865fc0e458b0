"""`gangue replay`: a bag through the cores, and its picks against those of an earlier run."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gangue_base.errors import UserError
from gangue_bringup.arguments import Arguments
from gangue_cli import cell_options as options
from gangue_cli.output import JsonOption, console, print_json

if TYPE_CHECKING:
    from gangue_bags.saved_picks import Differences, SavedPick

EXIT_DIFFERENT = 3

app = typer.Typer()


@app.command()
def replay(
    bag: options.BagPath,
    params_file: options.ParamsFile = "",
    namespace: options.Namespace = "",
    model: options.Model = "",
    device: options.Device = "",
    image_topic: options.ImageTopic = "",
    nir_topic: options.NirTopic = "",
    encoder_topic: options.EncoderTopic = "",
    from_detections: Annotated[
        bool, typer.Option("--from-detections", help="Use the bag's detections, not its frames.")
    ] = False,
    detections_topic: Annotated[str, typer.Option(help="Which, if the bag has several.")] = "",
    out: Annotated[Path | None, typer.Option(help="A new folder for a bag of the results.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the picks to this JSON file.")] = None,
    expect: Annotated[
        Path | None, typer.Option(help="Saved picks. Exit with 3 if this run's differ from them.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, max=0.5, help="The metres by which a pick may have moved.")
    ] = 0.01,
    as_json: JsonOption = False,
) -> None:
    """Run perception and sorting over a bag, as fast as they go, with no ROS graph."""
    from gangue_bags.arrivals import arrivals
    from gangue_bags.inputs import find_inputs, find_recorded_detections
    from gangue_bags.replay import Replay, detected, inputs_for, offline_pipeline
    from gangue_bags.saved_picks import SavedPick, compare_picks, load_picks, save_picks
    from gangue_bags.writer import BagWriter
    from gangue_bringup.cell_settings import cell_settings
    from gangue_perception.frame_log import FrameLog

    arguments = Arguments(
        bag=str(bag),
        params_file=params_file,
        namespace=namespace,
        model=model,
        device=device,
        image_topic=image_topic,
        nir_topic=nir_topic,
        encoder_topic=encoder_topic,
    )
    settings = cell_settings(arguments, "player").nodes
    if save and expect and save.resolve() == expect.resolve():
        raise UserError("--save would overwrite the picks that --expect holds. Give another file.")
    expected = load_picks(expect) if expect else None
    recording, log, pipeline = options.open_bag(bag), FrameLog(), None
    if from_detections or detections_topic:
        inputs = find_recorded_detections(recording, settings["player"], detections_topic)
        stream = arrivals(recording, inputs, log)
    else:
        found = find_inputs(recording, settings["player"])
        pipeline = offline_pipeline(settings["perception"], log)
        stream = detected(arrivals(recording, inputs_for(pipeline, found), log), pipeline)
    sorting = Replay(settings["sorting"])
    try:
        with BagWriter(out) if out else nullcontext() as writer:
            result = sorting.run(stream, writer)
    except KeyboardInterrupt:
        partial = f" {out} holds the results only up to there." if out else ""
        console(stderr=True).print(f"Stopped before the bag's end.{partial}")
        raise
    problems = result.problems | (pipeline.warnings() if pipeline else log.problems())
    picks = [SavedPick.of(pick) for pick in result.picks.values()]
    for problem in problems.values():
        console(stderr=True).print(f"warning: {problem}")
    if (save or expect) and not result.was_picking:
        raise UserError("The sorter could never pick, so there is nothing to save or to compare.")
    if (save or expect) and not (picks or expected):
        console(stderr=True).print("warning: There are no picks, so this tests little.")
    if save:
        save_picks(picks, save)

    summary: dict[str, Any] = {
        "seconds": round(result.seconds, 3),
        "frames": result.frames,
        "dropped": log.drops,
        "detections": result.detections,
        "picks": len(picks),
        "still_planned": result.still_planned,
        "problems": problems,
    }
    differences = None if expected is None else compare_picks(expected, picks, tolerance)
    if as_json:
        print_json(summary | (_as_json(differences) if differences else {}))
    else:
        console().print(
            f"{result.seconds:.1f} s, {result.frames} frames, {result.detections} detections, "
            f"{len(picks)} picks, and {result.still_planned} more planned when the bag ended."
        )
        if differences:
            console().print(_in_words(differences) or f"The picks agree with {expect}.")
    if differences and any(differences):
        raise typer.Exit(EXIT_DIFFERENT)


def _as_json(differences: "Differences") -> dict[str, Any]:
    gained, lost, moved = differences
    return {
        "gained": [pick.model_dump() for pick in gained],
        "lost": [pick.model_dump() for pick in lost],
        "moved": [pick.model_dump() | {"distance": round(distance, 6)} for pick, distance in moved],
    }


def _in_words(differences: "Differences") -> str:
    def lump(pick: "SavedPick") -> str:
        place = f"surface x {pick.surface_x:.3f}, y {pick.y:.3f}"
        return f"{pick.mass:.1f} kg at {place}, for {pick.arm} at time {pick.grasp_time:.2f}"

    gained, lost, moved = differences
    return "\n".join(
        [f"Gained: {lump(pick)}" for pick in gained]
        + [f"Lost: {lump(pick)}" for pick in lost]
        + [f"Moved by {1000 * distance:.0f} mm: {lump(pick)}" for pick, distance in moved]
    )
