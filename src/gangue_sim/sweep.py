"""How many arms a plant needs: one feed, tried at several belt speeds with more and more arms."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gangue_base.files import replacing
from gangue_sim.commissioning import sorting_settings
from gangue_sim.offline import simulate
from gangue_sim.scenario import Scenario, changed

# Between one zone and the next, where a scenario has too few arms to show it.
ZONE_GAP = 0.6
Trial = dict[str, Any]


def variants(scenario: Scenario, speeds: Sequence[float], max_arms: int) -> list[Scenario]:
    sorting_settings(scenario)  # refuses bad settings, also those for an arm that a run leaves out
    return [
        changed(_with_arms(scenario, count), {"belt": {"speed": speed}})
        for speed in sorted(set(speeds))
        for count in range(1, max_arms + 1)
    ]


def _with_arms(scenario: Scenario, count: int) -> Scenario:
    """The scenario's first arms, and then healthy copies of its last, further downstream."""
    in_order = sorted(scenario.arms.items(), key=lambda item: item[1].zone_start_x)
    arms, (last_name, last) = dict(in_order[:count]), in_order[-1]
    gap = last.zone_start_x - in_order[-2][1].zone_end_x if len(in_order) > 1 else ZONE_GAP
    pitch = last.zone_end_x - last.zone_start_x + max(gap, 0)
    for copy in range(1, count - len(arms) + 1):
        zone = {end: getattr(last, end) + copy * pitch for end in ("zone_start_x", "zone_end_x")}
        arms[f"{last_name}_copy{copy}"] = last.model_copy(update={**zone, "outages": ()})
    told = {name: arm for name, arm in scenario.sorter.get("arms", {}).items() if name in arms}
    return scenario.model_copy(update={"arms": arms, "sorter": {**scenario.sorter, "arms": told}})


def trial(scenario: Scenario, seed: int) -> Trial:
    return {"speed": scenario.belt.speed, "arms": len(scenario.arms), **simulate(scenario, seed)}


def arms_needed(trials: Sequence[Trial], target: float) -> list[dict[str, Any]]:
    """For each speed, the fewest arms that reached the target, or None."""
    return [
        {
            "speed": speed,
            "arms": min((t["arms"] for t in runs if _removed(t) >= target), default=None),
        }
        for speed, runs in _by_speed(trials).items()
    ]


def plot(scenario: Scenario, trials: Sequence[Trial], target: float, path: Path) -> None:
    figure = Figure(figsize=(7, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for need, runs in zip(arms_needed(trials, target), _by_speed(trials).values(), strict=True):
        verdict = f"needs {need['arms']}" if need["arms"] else "target not reached"
        label = f"{need['speed']:g} m/s: {verdict}"
        axes.plot([t["arms"] for t in runs], [_removed(t) for t in runs], "o-", label=label)
    axes.axhline(target, color="0.4", linestyle="--", linewidth=1, label=f"target, {target:.1%}")
    axes.set(
        title=f"Arms for {scenario.gangue_per_second:g} lumps of gangue a second (simulated)",
        xlabel="Arms",
        ylabel="Pickable gangue mass removed",
        xticks=sorted({t["arms"] for t in trials}),
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(title="Belt speed", loc="lower right")
    with replacing(path) as draft:
        figure.savefig(draft)


def _by_speed(trials: Sequence[Trial]) -> dict[float, list[Trial]]:
    return {t["speed"]: [run for run in trials if run["speed"] == t["speed"]] for t in trials}


def _removed(run: Trial) -> float:
    missed = run["gangue_mass_missed"]
    return math.nan if missed is None else 1 - missed
