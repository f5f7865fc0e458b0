"""`gangue record`: a live cell's inputs and results, as an MCAP bag."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from gangue_base.errors import UserError
from gangue_bringup.arguments import Arguments
from gangue_cli import cell_options as options
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def record(
    out: Annotated[Path, typer.Argument(help="A new folder for the bag.")],
    namespace: options.Namespace = "",
    image_topic: options.ImageTopic = "",
    nir_topic: options.NirTopic = "",
    encoder_topic: options.EncoderTopic = "",
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop this long after the first message.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Record a running cell, or only its camera and encoder. Ctrl-C stops it."""
    from gangue_bags.recorder import RecorderNode, Tally
    from gangue_bags.writer import BagWriter
    from gangue_bringup.description import input_remappings, namespace_of
    from gangue_bringup.transport import listener_environment
    from gangue_ros.running import run_node

    arguments = Arguments(
        namespace=namespace,
        image_topic=image_topic,
        nir_topic=nir_topic,
        encoder_topic=encoder_topic,
    )
    rules = {"__ns": namespace_of(arguments)} | input_remappings(arguments)
    os.environ.update(listener_environment(rules["__ns"]))
    ros_arguments = [word for name, to in rules.items() for word in ("-r", f"{name}:={to}")]
    tally = Tally()
    with BagWriter(out) as writer:
        status = run_node(
            "recorder", lambda: RecorderNode(writer, tally, seconds), ["--ros-args", *ros_arguments]
        )
    if not tally.written:
        shutil.rmtree(out)
        raise UserError("Nothing was heard. Check --namespace, the topics and ROS_DOMAIN_ID.")
    for lack in tally.lacks().values():
        console(stderr=True).print(f"warning: {lack}")
    if as_json:
        print_json({"written": tally.written, "lost": +tally.lost})
    else:
        for topic, count in sorted(tally.written.items()):
            lost = f", and {tally.lost[topic]} lost" if tally.lost[topic] else ""
            console().print(f"{topic}: {count} messages{lost}")
    raise typer.Exit(int(status != 0 or "camera" in tally.lacks()))
