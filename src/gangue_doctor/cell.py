"""What the doctor has heard from one cell."""

from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus
from gangue.msg import CellStatus, DetectorInfo

from gangue_ros import topics
from gangue_ros.stamps import to_seconds
from gangue_sorting.settings import SortingSettings


@dataclass
class Cell:
    """The lists are in order of arrival."""

    namespace: str
    perception: str = ""  # the node's full name, if it runs
    sorting: str = ""
    statuses: list[CellStatus] = field(default_factory=list)
    reports: list[DiagnosticStatus] = field(default_factory=list)
    detector: DetectorInfo | None = None
    settings: SortingSettings | None = None

    @property
    def nodes(self) -> list[str]:
        return [node for node in (self.perception, self.sorting) if node]

    def is_under(self, root: str) -> bool:
        return topics.is_under(self.namespace, root)

    def perception_figures(self, key: str) -> list[float]:
        """One for each of its reports. A counter that is left out is still zero."""
        return [
            next((float(pair.value) for pair in report.values if pair.key == key), 0.0)
            for report in self.reports
            if report.name == self.perception
        ]

    @property
    def frame_rate(self) -> float:
        """Of the detections that reach the sorter, whoever makes them."""
        run = [each for each in self.statuses if each.run_id == self.statuses[-1].run_id]
        seconds = to_seconds(run[-1].header.stamp) - to_seconds(run[0].header.stamp) if run else 0
        return float(run[-1].frames - run[0].frames) / seconds if seconds > 0 else 0.0
