"""Problems, and those that the nodes report themselves. The operator's page shows these too."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # a broken install has no messages, and the doctor must still say so
    from diagnostic_msgs.msg import DiagnosticStatus
    from gangue.msg import CellStatus

ERROR, WARNING = "error", "warning"


class Problem(NamedTuple):
    severity: str
    code: str  # stable, for programs
    subject: str  # a node, a topic or an arm
    message: str  # the cause and the cure, for people

    @property
    def key(self) -> tuple[str, str]:
        return self.code, self.subject


class Section(NamedTuple):
    """The doctor's verdict on the install, or on one cell."""

    name: str
    facts: list[str]
    problems: list[Problem]


def reported(status: "CellStatus | None", entries: Iterable["DiagnosticStatus"]) -> list[Problem]:
    """From one cell's heartbeat and its nodes' entries in /diagnostics."""
    problems = []
    # By name, perception comes before sorting, as causes come before their effects.
    for entry in sorted(entries, key=lambda entry: entry.name):
        for pair in entry.values:
            severity, _, code = pair.key.partition(".")
            if severity in (ERROR, WARNING):
                problems.append(Problem(severity, code, entry.name.rpartition("/")[2], pair.value))
    if status:
        for severity, findings in ((ERROR, status.faults), (WARNING, status.warnings)):
            problems += [Problem(severity, each.code, "sorting", each.message) for each in findings]
        problems += [
            Problem(ERROR, "arm_unavailable", arm.name, f"{arm.name} gets no picks. {arm.reason}")
            for arm in status.arms
            if not arm.available
        ]
    return in_order(problems)


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Errors first, and each problem once, in its latest words."""
    latest = {problem.key: problem for problem in problems}
    return sorted(latest.values(), key=lambda problem: problem.severity != ERROR)
