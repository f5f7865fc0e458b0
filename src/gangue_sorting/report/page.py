"""A report as one HTML file that needs nothing else, and runs no script."""

import base64
import io
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from gangue_base.files import replacing
from gangue_sorting.report.tables import preamble, text_tables
from gangue_sorting.report.totals import GANGUE_OUTCOMES, Report

# Told apart with any kind of colour blindness.
COLOURS = {"removed": "#0072b2", "unconfirmed": "#9ecae9", "missed": "#d55e00"}


def write_html(report: Report, path: Path) -> None:
    source = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    worst = max((amount.tonnes for amount in report.misses.values()), default=0) or 1
    bars = {
        "misses": [amount.tonnes / worst for amount in report.misses.values()],
        "arms": [work.load or 0 for work in report.arms.values()],
    }
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        preamble=preamble(report),
        tables=text_tables(report),
        bars=bars,
        colours=COLOURS,
        timeline=_timeline(report) if report.intervals else "",
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _timeline(report: Report) -> str:
    """Stacked tonnes of gangue in each interval, as base64 of an SVG."""
    intervals = report.intervals
    edges = [datetime.fromisoformat(t) for t in (intervals[0].start, *(i.end for i in intervals))]
    days = dates.date2num(edges)
    figure = Figure(figsize=(9, 3.2))
    figure.subplots_adjust(left=0.08, right=0.99, top=0.9, bottom=0.16)
    axes = figure.subplots()
    below = np.zeros(len(intervals))
    for outcome in GANGUE_OUTCOMES:
        above = below + [interval.totals[outcome].tonnes for interval in intervals]
        axes.stairs(above, days, baseline=below, fill=True, color=COLOURS[outcome], label=outcome)
        below = above
    zone = edges[0].tzinfo
    locator = dates.AutoDateLocator(tz=zone)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, zone))
    minutes = round(max(np.diff(days)) * 1440)
    length = f"{minutes} min" if minutes < 60 else f"{minutes / 60:g} h"
    axes.set(xlabel=f"Time, {zone}", ylabel=f"Tonnes in each {length}", xmargin=0, ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.98))
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return base64.b64encode(picture.getvalue()).decode()
