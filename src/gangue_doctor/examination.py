"""Every check of the live graph, for each cell on it."""

import os
from collections.abc import Iterator

from gangue_doctor.cell import Cell
from gangue_doctor.frames import IMAGES, frame_problems
from gangue_doctor.graph import Graph
from gangue_doctor.picks import pick_problems
from gangue_doctor.problems import ERROR, WARNING, Problem, Section, in_order, reported
from gangue_doctor.timing import can_be_timed, timing_problems
from gangue_doctor.wiring import wiring_problems
from gangue_ros import topics
from gangue_sorting.values import CellState


def examine(graph: Graph, cells: list[Cell], wanted: str | None) -> list[Section]:
    """`wanted` is the absolute namespace of one cell, or None for all."""
    sections = [
        Section(cell.namespace, _facts(cell), in_order(_problems(cell, graph)))
        for cell in cells
        if wanted in (None, cell.namespace)
    ]
    return sections or [_no_cell(graph, cells, wanted)]


def _problems(cell: Cell, graph: Graph) -> Iterator[Problem]:
    yield from wiring_problems(cell, graph)
    yield from _silences(cell)
    own = list(_passed_on(cell))
    yield from own
    yield from frame_problems(cell, graph)
    yield from timing_problems(cell)
    if cell.statuses:
        yield from pick_problems(cell.statuses[-1])
    refused = any(problem.code == "simulation_model" for problem in own)
    untried = cell.detector if cell.detector and cell.detector.simulation_only else None
    if untried and not refused and not cell.is_under(topics.SIM_NAMESPACE):
        message = (
            f"The model '{untried.model}' has seen only simulation, and this belt is not "
            "simulated. It may take coal for gangue. Train one on this belt."
        )
        yield Problem(WARNING, "simulation_model", "perception", message)


def _silences(cell: Cell) -> Iterator[Problem]:
    if not cell.sorting:
        message = "No sorting node runs, so nothing is picked. Start the cell with 'gangue run'."
        yield Problem(ERROR, "missing_node", "sorting", message)
    for name, node, heard in (
        ("perception", cell.perception, cell.perception_figures("frames")),
        ("sorting", cell.sorting, cell.statuses),
    ):
        if node and not heard:
            message = (
                f"{node} is on the graph, but says nothing. It hangs, has just been killed, or is "
                "of another release. Start the cell again, and read its log."
            )
            yield Problem(ERROR, "silent_node", name, message)


def _passed_on(cell: Cell) -> Iterator[Problem]:
    """What the nodes say now, and what they said at any time while the doctor listened."""
    newest = {report.name: report for report in cell.reports}
    standing = reported(cell.statuses[-1] if cell.statuses else None, newest.values())
    yield from standing
    earlier = reported(None, cell.reports)
    earlier += [problem for status in cell.statuses for problem in reported(status, [])]
    keys = {problem.key for problem in standing}
    for problem in in_order(earlier):
        if problem.key not in keys:
            yield problem._replace(severity=WARNING, message=f"For a while: {problem.message}")


def _facts(cell: Cell) -> list[str]:
    facts = []
    if cell.statuses:
        status = cell.statuses[-1]
        facts += [
            CellState(status.state).name.lower(),
            f"{cell.frame_rate:.1f} frames a second",
            f"belt at {status.belt_speed:.2f} m/s",
        ]
    if cell.detector:
        facts.append(f"model '{cell.detector.model}'")
    if not can_be_timed(cell):
        facts.append("timing not checked: it needs frames, a calibration and a moving belt")
    return facts


def _no_cell(graph: Graph, cells: list[Cell], wanted: str | None) -> Section:
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    message = (
        f"No cell runs in ROS domain {domain}. Start one with 'gangue run', or give the doctor its "
        "ROS_DOMAIN_ID. The demo keeps to a private domain."
    )
    if cells:
        others = ", ".join(cell.namespace for cell in cells)
        message = f"No cell runs in {wanted}. Choose one of these namespaces: {others}."
    facts = [
        f"image topics: {graph.topics_of(*IMAGES)}",
        f"joint topics: {graph.topics_of('sensor_msgs/JointState')}",
    ]
    return Section(wanted or "graph", facts, [Problem(ERROR, "no_cell", "graph", message)])
