"""What a commissioning engineer would tell the sorter about a scenario's cell."""

from typing import Any

from gangue_base.errors import UserError
from gangue_base.settings import load_settings
from gangue_sim.camera import Camera
from gangue_sim.scenario import Scenario, merged
from gangue_sorting.calibration import Calibration, CameraPose, Intrinsics
from gangue_sorting.settings import SortingSettings


def sorting_settings(scenario: Scenario) -> SortingSettings:
    """The cell's own values, changed by the scenario's `sorter`."""
    encoder = scenario.encoder
    values: dict[str, Any] = {
        "start_enabled": True,
        "encoder": {
            "scale": encoder.scale,
            "configured_speed": scenario.belt.speed,
            **({"wraps": True, "wrap_period": encoder.wrap} if encoder.wrap else {}),
        },
        "classes": scenario.lumps.model_dump(include={"gangue_density", "coal_density"}),
        "arms": {name: arm.model_dump(exclude={"outages"}) for name, arm in scenario.arms.items()},
    }
    settings = load_settings(
        SortingSettings, merged(values, scenario.sorter), "The sorter's settings"
    )
    if strangers := settings.arms.keys() - scenario.arms.keys():
        raise UserError(f"The scenario has no arm '{min(strangers)}'. Add it under 'arms'.")
    return settings


def calibration(scenario: Scenario) -> Calibration:
    """A perfect calibration of the scenario's camera."""
    camera = Camera(scenario.camera)
    (fx, _, cx), (_, fy, cy), _ = camera.K.tolist()
    intrinsics = Intrinsics(
        width=camera.width,
        height=camera.height,
        fx=fx,
        fy=fy,
        cx=cx,
        cy=cy,
        distortion=camera.distortion.tolist(),
    )
    pose = CameraPose.from_matrix(camera.rotation, camera.position)
    return Calibration(intrinsics=intrinsics, camera_pose=pose)
