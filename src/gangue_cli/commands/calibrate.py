"""`gangue calibrate`: the lens, the camera over the belt, and each arm, from a printed board."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gangue_base.errors import UserError
from gangue_cli.cell_options import open_bag
from gangue_cli.output import JsonOption, console, print_json

if TYPE_CHECKING:
    import numpy as np

    from gangue_calibration.recording import Recording

app = typer.Typer(
    name="calibrate",
    help="Calibrate with a printed board. The steps are board, lens, belt and arm.",
    no_args_is_help=True,
)

Source = Annotated[
    Path | None,
    typer.Argument(help="A bag, or a folder of pictures.", show_default="the live topics"),
]
ImageTopic = Annotated[str, typer.Option(help="The camera, if it is not camera/image_raw.")]
EncoderTopic = Annotated[str, typer.Option(help="The encoder, if it is not belt/joint_states.")]
Seconds = Annotated[
    float, typer.Option(min=1, help="How long to watch live topics.", show_default="until Ctrl-C")
]
BitDepth = Annotated[int, typer.Option(min=8, max=16, help="The bits that a 16-bit camera uses.")]
Tolerance = Annotated[float, typer.Option(min=0.1, max=20, help="A worse fit is refused.")]
_BOARD_HELP = "The pattern's measured length and width, and the board's thickness: 378x270x3."


@app.command()
def board(
    out: Annotated[Path, typer.Argument(help="The PDF to write.")] = Path("board.pdf"),
    paper: Annotated[str, typer.Option(help="A4 to A0, Letter or Tabloid.")] = "A3",
    as_json: JsonOption = False,
) -> None:
    """Write the board to print."""
    from gangue_calibration.printing import write_board

    length, width = write_board(out, paper)
    _report(
        {"file": str(out), "length_mm": length, "width_mm": width},
        f"Wrote {out}. Print it at 100% on matt paper, and glue it to something flat and stiff.\n"
        f"The pattern should be {length} by {width} mm. Measure it, and the board's thickness.",
        as_json,
    )


@app.command()
def lens(
    source: Source = None,
    out: Annotated[Path, typer.Option(help="In ROS's camera format.")] = Path("lens.yaml"),
    chessboard: Annotated[
        str, typer.Option(metavar="9x6", help="The inner corners of a plain chessboard, if used.")
    ] = "",
    image_topic: ImageTopic = "",
    seconds: Seconds = math.inf,
    bit_depth: BitDepth = 16,
    as_json: JsonOption = False,
) -> None:
    """Find the intrinsics, from the board held at many angles."""
    from gangue_calibration.corners import target
    from gangue_calibration.lens import fit_lens
    from gangue_calibration.lens_file import is_lens_file, write_lens
    from gangue_calibration.recording import Recording
    from gangue_calibration.storing import keep_previous

    if out.exists() and not is_lens_file(out):
        raise UserError(f"{out} exists, and is not a lens file. Give another --out.")
    find, points = target(chessboard)
    recording = Recording(find, bit_depth)
    advice = "Hold the board still in every part of the picture, tilted each way."
    _fill(recording, source, image_topic, None, seconds, advice)
    fit = fit_lens([each.corners for each in recording.sightings], points, recording.size)
    notes = _kept(keep_previous(out))
    write_lens(fit.lens, out)
    figures = {"views": fit.views, "error_px": fit.error, "uncertainty_px": fit.uncertainty}
    _report(
        {"file": str(out), **fit.lens.model_dump(), **figures, "coverage": fit.coverage},
        f"Wrote {out}: a focal length of {fit.lens.fx:.1f} px and a centre at "
        f"({fit.lens.cx:.1f}, {fit.lens.cy:.1f}), each within {fit.uncertainty:.1f} px.\n"
        f"{fit.views} views cover {fit.coverage:.0%} of the frame, and fit to {fit.error:.2f} px.",
        as_json,
        notes,
    )


@app.command()
def belt(
    board_mm: Annotated[str, typer.Option(metavar="LxWxT", help=_BOARD_HELP)],
    source: Source = None,
    lens: Annotated[
        Path | None,
        typer.Option(help="From the lens step, or ROS's calibrator.", show_default="camera_info"),
    ] = None,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("calibration.yaml"),
    camera_y: Annotated[
        float,
        typer.Option(min=-3, max=3, help="Metres that the lens is left of the belt's centre line."),
    ] = 0.0,
    tolerance_mm: Tolerance = 2.0,
    image_topic: ImageTopic = "",
    encoder_topic: EncoderTopic = "",
    joint: Annotated[str, typer.Option(help="The encoder's joint, if there are several.")] = "",
    seconds: Seconds = math.inf,
    bit_depth: BitDepth = 16,
    as_json: JsonOption = False,
) -> None:
    """Find the camera's pose, the encoder's scale and the delay, from the board riding the belt."""
    from gangue_calibration.belt import fit_belt
    from gangue_calibration.board import parse_size
    from gangue_calibration.lens_file import read_lens
    from gangue_calibration.picture import write_picture
    from gangue_calibration.recording import Recording
    from gangue_calibration.storing import carry_over, keep_previous, read_previous
    from gangue_calibration.summary import belt_figures, describe_belt
    from gangue_sorting.calibration import save_calibration

    size, intrinsics = parse_size(board_mm), read_lens(lens) if lens else None
    previous, tolerance = read_previous(out), tolerance_mm / 1000
    recording = Recording(bit_depth=bit_depth)
    advice = "Let the board ride through in three lanes, and stop the belt once while it shows."
    _fill(recording, source, image_topic, encoder_topic, seconds, advice, needs_lens=not lens)
    fit = fit_belt(recording, size, intrinsics, joint, camera_y, tolerance)
    picture = out.with_suffix(".refused.png" if fit.refusal else ".png")
    write_picture(picture, fit, recording.picture, tolerance)
    if fit.refusal:
        raise UserError(f"{fit.refusal} See {picture}. {out} was not written.")
    calibration, notes = carry_over(fit.calibration, previous)
    notes += _kept(keep_previous(out))
    save_calibration(calibration, out)
    _report(
        {"file": str(out), "picture": str(picture), **belt_figures(fit)},
        f"{describe_belt(fit)}\nWrote {out}. Check the grid and the arrow in {picture}.",
        as_json,
        fit.notes + notes,
    )


@app.command()
def arm(
    name: Annotated[str, typer.Argument(help="The arm, as the cell's parameters name it.")],
    source: Source = None,
    touches: Annotated[
        Path | None,
        typer.Option(help="x, y and z of marks A to D, one on each line.", show_default="ask"),
    ] = None,
    calibration: Annotated[Path, typer.Option(help="The file to add it to.")] = Path(
        "calibration.yaml"
    ),
    frame: Annotated[
        str, typer.Option(help="The base's name on /tf_static.", show_default="NAME_base")
    ] = "",
    travel: Annotated[
        float | None,
        typer.Option(
            min=-100, max=100, help="With no encoder: metres that the board ran since last seen."
        ),
    ] = None,
    board_mm: Annotated[
        str, typer.Option(metavar="LxWxT", help=_BOARD_HELP, show_default="the belt step's")
    ] = "",
    tolerance_mm: Tolerance = 2.0,
    image_topic: ImageTopic = "",
    encoder_topic: EncoderTopic = "",
    seconds: Seconds = math.inf,
    bit_depth: BitDepth = 16,
    as_json: JsonOption = False,
) -> None:
    """Find an arm's base, from four touches of the board after the belt has carried it there."""
    from gangue_base.settings import load_settings
    from gangue_calibration.arm import fit_arm, parked_marks
    from gangue_calibration.board import parse_size
    from gangue_calibration.recording import Recording
    from gangue_calibration.storing import keep_previous
    from gangue_calibration.summary import describe_arm
    from gangue_calibration.touches import read_touches
    from gangue_sorting.calibration import ArmBase, Calibration, load_calibration, save_calibration

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise UserError(f"'{name}' is not an arm's name. Give the name first, then the recording.")
    frame = load_settings(ArmBase, {"frame": frame or f"{name}_base"}, "--frame").frame
    cell, tolerance = load_calibration(calibration), tolerance_mm / 1000
    if not (size := parse_size(board_mm) if board_mm else cell.board):
        raise UserError(f"{calibration} does not hold the board's size. Give --board-mm.")
    touched = read_touches(touches) if touches else None
    recording = Recording(bit_depth=bit_depth)
    advice = f"Lay the board under the camera, run the belt until {name} can reach it, and stop."
    _fill(recording, source, image_topic, encoder_topic, seconds, advice)
    marks = parked_marks(recording, cell, size, travel, tolerance)
    fit = None
    while fit is None:
        try:
            fit = fit_arm(marks, _ask_touches() if touched is None else touched, frame, tolerance)
        except UserError as error:
            if touches or not sys.stdin.isatty():
                raise
            console(stderr=True).print(f"{error} Try again, or press Ctrl-C.")
    values = cell.model_dump() | {"arms": cell.arms | {name: fit.base}}
    cell = load_settings(Calibration, values, str(calibration))
    notes = _kept(keep_previous(calibration))
    save_calibration(cell, calibration)
    _report(
        {"file": str(calibration), **fit.base.model_dump(), "error_mm": fit.error * 1000},
        f"{describe_arm(fit)}\nAdded {name} to {calibration}.",
        as_json,
        notes,
    )


@app.command()
def practice(
    folder: Annotated[Path, typer.Argument(help="A new folder for the recordings.")],
    seed: Annotated[int, typer.Option(min=0, help="Each seed is another cell.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Record a simulated cell with an unknown camera, encoder and arm, to try the steps on."""
    from gangue_calibration.board import pattern
    from gangue_sim.practice import ARM, PracticeCell
    from gangue_sim.practice_files import write_practice

    cell = PracticeCell(pattern(), seed)
    with console(stderr=True).status("Rendering"):
        write_practice(folder, cell)
    steps = [
        "gangue calibrate lens lens",
        f"gangue calibrate belt belt --lens lens.yaml --board-mm {cell.board_mm}",
        f"gangue calibrate arm {ARM} {ARM} --touches {ARM}-touches.txt",
        "gangue calibrate compare calibration.yaml truth.yaml",
    ]
    lines = [f"Wrote {folder}. Now run:", f"cd {shlex.quote(str(folder))}", *steps]
    figures = {"folder": str(folder), "board_mm": cell.board_mm, "steps": steps}
    _report(figures, "\n  ".join(lines), as_json)


@app.command()
def compare(
    calibration: Annotated[Path, typer.Argument(help="A calibration.")],
    reference: Annotated[Path, typer.Argument(help="The truth, or an earlier calibration.")],
    belt_width: Annotated[float, typer.Option(min=0.1, max=10, help="In metres.")] = 1.0,
    as_json: JsonOption = False,
) -> None:
    """Say how far two calibrations of one camera are apart."""
    from gangue_calibration.comparison import compare
    from gangue_calibration.summary import describe_comparison
    from gangue_sorting.calibration import load_calibration

    apart = compare(load_calibration(calibration), load_calibration(reference), belt_width)
    _report(apart, describe_comparison(apart), as_json)


def _fill(
    recording: "Recording",
    source: Path | None,
    image_topic: str,
    encoder_topic: str | None,
    seconds: float,
    advice: str,
    needs_lens: bool = False,
) -> None:
    """An `encoder_topic` of None leaves the encoder out."""
    from gangue_calibration.belt import streamed_lens
    from gangue_calibration.live import listen
    from gangue_calibration.sources import is_bag, read_bag, read_folder

    errors = console(stderr=True)
    with errors.status("Looking for the board") as status:

        def on_progress() -> None:
            status.update(
                f"The board is in {len(recording.sightings)} of {recording.frames} frames"
            )
            # Nobody should ride the board to the end, only to learn that it was in vain.
            if needs_lens and recording.frames > 100:
                streamed_lens(recording, None)

        if source is None:
            errors.print(f"Watching the camera. {advice} Then press Ctrl-C.")
            listen(recording, image_topic, encoder_topic or "", seconds, on_progress)
        elif is_bag(source):
            read_bag(open_bag(source), recording, image_topic, encoder_topic, on_progress)
        else:
            read_folder(source, recording, on_progress)
    recording.require_board()
    for cause, count in recording.dropped.most_common(3):
        errors.print(f"note: {count} messages were dropped. {cause}")


def _ask_touches() -> "np.ndarray":
    import numpy as np

    from gangue_calibration.board import MARKS
    from gangue_calibration.touches import parse_touch

    def ask(mark: str) -> list[float]:
        console(stderr=True).print(f"Touch mark {mark}, and type the arm's x y z: ", end="")
        if not (line := sys.stdin.readline()):
            raise typer.Abort
        return parse_touch(line, mark)

    return np.array([ask(mark) for mark in MARKS])


def _kept(previous: Path | None) -> list[str]:
    return [f"The file as it was is now {previous}."] if previous else []


def _report(
    figures: dict[str, Any], text: str, as_json: bool, notes: list[str] | None = None
) -> None:
    if as_json:
        print_json(figures | {"notes": notes or []})
    else:
        console().print(text)
    for note in notes or []:
        console(stderr=True).print(f"note: {note}")
