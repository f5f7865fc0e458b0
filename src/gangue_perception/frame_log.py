"""Rate, latency and drops of a stream of frames."""

import math
from collections import Counter, deque
from statistics import median

WINDOW = 2.0
SKIPPED = "skipped"


class FrameLog:
    """Times are seconds on a clock that does not go back."""

    def __init__(self) -> None:
        self.frames = 0
        self.drops: Counter[str] = Counter()
        self._recent: deque[tuple[float, float]] = deque(maxlen=1000)
        self._last_drop: dict[str, tuple[float, str]] = {}

    def add_frame(self, now: float, latency: float) -> None:
        self.frames += 1
        self._recent.append((now, latency))

    def add_drop(self, now: float, cause: str, message: str, count: int = 1) -> None:
        if count:
            self.drops[cause] += count
            self._last_drop[cause] = now, message

    def problems(self, since: float = -math.inf) -> dict[str, str]:
        return {
            cause: message
            for cause, (time, message) in self._last_drop.items()
            # Skipping the odd frame for a newer one is by design.
            if time > since and cause != SKIPPED
        }

    def figures(self, now: float) -> dict[str, object]:
        latencies = [latency for time, latency in self._recent if now - time < WINDOW]
        figures: dict[str, object] = {"frames": self.frames, "rate_hz": len(latencies) / WINDOW}
        if latencies:
            figures["latency_ms_p50"] = round(1000 * median(latencies), 1)
            figures["latency_ms_max"] = round(1000 * max(latencies), 1)
        figures["dropped"] = self.drops.total()
        return figures | {f"dropped.{cause}": count for cause, count in self.drops.items()}
