"""`gangue extract`: a bag's frames that are worth labelling."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gangue_bringup.arguments import Arguments
from gangue_cli import cell_options as options
from gangue_cli.output import JsonOption, console, print_json

_FAINTEST_SCORE = 0.1

app = typer.Typer()


@app.command()
def extract(
    bag: options.BagPath,
    out: Annotated[Path, typer.Option(help="The folder for frames and labels.")] = Path("frames"),
    frames: Annotated[int, typer.Option(min=1, max=10_000, help="The most to write.")] = 100,
    gap: Annotated[float, typer.Option(min=0, help="The least seconds between two.")] = 2.0,
    params_file: options.ParamsFile = "",
    namespace: options.Namespace = "",
    model: options.Model = "",
    device: options.Device = "",
    image_topic: options.ImageTopic = "",
    nir_topic: options.NirTopic = "",
    as_json: JsonOption = False,
) -> None:
    """Write the frames that the model is least sure of for Labelme, with its boxes filled in."""
    from gangue_bags.arrivals import arrivals
    from gangue_bags.extract import choose_frames, write_frames
    from gangue_bags.inputs import find_cameras
    from gangue_bags.replay import inputs_for, offline_pipeline
    from gangue_bringup.cell_settings import cell_settings
    from gangue_perception.frame_log import FrameLog

    choices = {"model": model, "device": device, "image_topic": image_topic, "nir_topic": nir_topic}
    arguments = Arguments(bag=str(bag), params_file=params_file, namespace=namespace, **choices)
    settings = cell_settings(arguments, "player").nodes
    recording, log = options.open_bag(bag), FrameLog()
    cameras = find_cameras(recording, settings["player"])
    doubting = settings["perception"].model_copy(update={"score_threshold": _FAINTEST_SCORE})
    pipeline = offline_pipeline(doubting, log)
    read = partial(arrivals, recording, inputs_for(pipeline, cameras), log)
    chosen = choose_frames(read, pipeline, frames, gap)
    for problem in log.problems().values():
        console(stderr=True).print(f"warning: {problem}")
    files = write_frames(read, pipeline, chosen, gap, out)
    if as_json:
        print_json([{"image": str(files[c.seconds]), "doubt": round(c.doubt, 3)} for c in chosen])
    else:
        for candidate in chosen:
            console().print(str(files[candidate.seconds]))
        console(stderr=True).print(
            f"{len(chosen)} distinct frames, the least certain first. Their boxes are "
            f"model-labelled: correct them with 'labelme {out}' before you train."
        )
