"""The curves and the confusion matrix as pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gangue_base.files import replacing
from gangue_perception.drawing import printable
from gangue_perception.evaluation.scoring import RECALL_STEPS, Scores, f1_score

_PLAIN_TEXT: dict[Any, bool] = {"text.parse_math": False}  # a class name may hold a dollar sign


@matplotlib.rc_context(_PLAIN_TEXT)
def write_curves(path: Path, scores: Scores, class_names: Sequence[str], threshold: float) -> None:
    """Precision, recall and F1 against the threshold, and precision against recall."""
    thresholds = np.linspace(0, 1, 201)
    curves = []
    for ranking in scores.rankings.values():
        precision, recall = ranking.precision_recall(thresholds)
        f1 = f1_score(precision, recall)
        precision[thresholds > ranking.scores.max(initial=0)] = np.nan  # nothing is found there
        envelope = np.interp(thresholds, RECALL_STEPS, ranking.precision_envelope())
        curves.append([precision, recall, f1, envelope])
    legend = [
        f"{printable(name, class_names.index(name))}: AP50 {ap:.3f}"
        for name, ap in scores.ap50.items()
    ]
    figure = Figure(figsize=(10, 8), layout="constrained")
    panels = [(name, "Score threshold") for name in ("Precision", "Recall", "F1")]
    panels.append(("Precision", "Recall"))
    for index, (vertical, horizontal) in enumerate(panels):
        axes = figure.add_subplot(2, 2, index + 1, xlim=(0, 1), ylim=(0, 1.02))
        values = np.array(curves)[:, index]
        lines = axes.plot(thresholds, values.T, linewidth=1.2)
        mean = np.ma.masked_invalid(values).mean(axis=0)
        lines += axes.plot(thresholds, mean, color="black", linewidth=2.2)
        axes.set(xlabel=horizontal, ylabel=vertical)
        axes.grid(alpha=0.3)
        if horizontal != "Recall":
            marker = axes.axvline(threshold, color="grey", linestyle="--", linewidth=1)
    legend += [f"mean: mAP50 {scores.map50:.3f}", f"threshold {threshold:g}"]
    figure.legend([*lines, marker], legend, loc="outside upper center", ncols=4, title="At IoU 0.5")
    _save(figure, path)


@matplotlib.rc_context(_PLAIN_TEXT)
def write_confusion(
    path: Path, matrix: np.ndarray, class_names: Sequence[str], threshold: float
) -> None:
    names = [*(printable(name, index) for index, name in enumerate(class_names)), "background"]
    shown = np.flatnonzero(matrix.any(axis=0) | matrix.any(axis=1) | (len(names) <= 10))
    matrix, names = matrix[np.ix_(shown, shown)], [names[index] for index in shown]
    side = min(3.5 + 0.6 * len(names), 20)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.add_subplot(xlabel="Found", ylabel="Labelled")
    axes.set_title(f"Boxes at threshold {threshold:g} and IoU 0.5")
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    shares[-1] = 0  # correct background isn't counted, so that row has no whole
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
