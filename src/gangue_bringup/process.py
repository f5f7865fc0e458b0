"""One node's process, as the launch file and `gangue run` both start it. Standard library only."""

import signal
from dataclasses import dataclass

# A node that refuses its settings or its model would only refuse them again.
EXIT_REFUSED = 78
RESTART_DELAY = 0.5


@dataclass(frozen=True)
class Process:
    executable: str
    namespace: str
    ros_arguments: list[str]
    environment: dict[str, str]
    restart: bool
    essential: bool

    def ends_cell(self, exit_status: int) -> bool:
        if self.restart:
            return exit_status in (EXIT_REFUSED, -signal.SIGINT)
        return self.essential
