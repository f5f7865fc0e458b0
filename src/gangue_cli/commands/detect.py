from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gangue_base.errors import UserError
from gangue_cli import model_options as options
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def detect(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    model: options.Model = "belt",
    device: options.Device = "cpu",
    threshold: options.Threshold = None,
    out: Annotated[Path | None, typer.Option(help="Write annotated pictures here.")] = None,
    heat_map: Annotated[bool, typer.Option("--heat-map", help="Add heat maps to --out.")] = False,
    nir: Annotated[Path | None, typer.Option(help="One image's near-infrared partner.")] = None,
    bit_depth: Annotated[int, typer.Option(min=8, max=16, help="Bits used in 16-bit files.")] = 16,
    as_json: JsonOption = False,
) -> None:
    """Find the lumps in images."""
    from gangue_perception.batch import detect_files, find_images
    from gangue_perception.decoding import ScaleWatch
    from gangue_perception.detector import Detector

    if heat_map and not out:
        raise UserError("--heat-map needs a folder to write to. Add --out FOLDER.")
    paths = find_images(images)
    detector = Detector(model, device, threshold)
    if nir and detector.info.channels == 3:
        raise UserError(f"'{model}' takes no near-infrared. Choose a four-channel --model.")
    if nir and len(paths) > 1:
        raise UserError("--nir is for one image. Put the partners of several in a folder 'nir'.")
    errors, watch = console(stderr=True), ScaleWatch(len(paths))
    results = detect_files(
        detector, paths, bit_depth=bit_depth, watch=watch, nir=nir, out=out, heat_map=heat_map
    )
    document, failures = [], 0
    for image, found in results:
        if isinstance(found, UserError):
            errors.print(f"error: {found}")
            failures += 1
        elif as_json:
            boxes = [
                {"class": name, "score": round(score, 4), "box": [round(x, 2) for x in box]}
                for name, score, box in found
            ]
            document.append({"image": str(image), "detections": boxes})
        else:
            counts = Counter(detection.class_name for detection in found)
            listed = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
            print(f"{image}: {listed or 'nothing'}")
    if as_json:
        print_json(document)
    if out and failures < len(paths):
        errors.print(f"Wrote pictures to {out}.")
    if watch.problem:
        errors.print(f"warning: {watch.problem} The option is --bit-depth.")
    if detector.info.simulation_only:
        errors.print(f"note: the model '{detector.info.name}' has seen only simulated frames.")
    if failures:
        raise typer.Exit(1)
