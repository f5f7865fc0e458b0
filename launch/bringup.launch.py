"""Starts the sorting cell. Add `--show-args` to `ros2 launch` for the arguments."""

import json
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from gangue_bringup.arguments import MEANINGS
from gangue_bringup.process import RESTART_DELAY, Process


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=meaning)
        for name, meaning in MEANINGS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    arguments = {name: LaunchConfiguration(name).perform(context) for name in MEANINGS}
    # A subprocess, because the cell's libraries may be in a virtual environment that launch is not.
    gangue = Path(get_package_prefix("gangue"), "bin", "gangue")
    answer = subprocess.run(
        [gangue, "describe", json.dumps(arguments)], capture_output=True, text=True, check=False
    )
    if answer.returncode:
        raise RuntimeError(answer.stderr.removeprefix("error: ").strip())
    return [_node(Process(**process)) for process in json.loads(answer.stdout)]


def _node(process: Process) -> Node:
    def on_exit(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
        if context.is_shutdown or not process.ends_cell(event.returncode):
            return None
        if event.returncode:
            # Launch exits with 0 unless something raises.
            raise RuntimeError(f"The {process.executable} node has stopped the cell: see above.")
        return Shutdown(reason=f"{process.executable} has finished")

    return Node(
        package="gangue",
        executable=process.executable,
        namespace=process.namespace if process.namespace != "/" else None,
        ros_arguments=process.ros_arguments,
        additional_env=process.environment,
        respawn=process.restart,
        respawn_delay=RESTART_DELAY,
        on_exit=on_exit,
        output="both",
    )
