"""The environment that makes DDS carry large images, and keeps a private cell on this machine."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy

from gangue_base.errors import UserError
from gangue_base.files import share_directory
from gangue_ros.topics import REPLAY_NAMESPACE, SIM_NAMESPACE, is_under

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PRIVATE_DOMAINS = range(70, 102)

# glibc would hand each frame's memory back to the kernel, and fault it in again for the next.
_KEEP_FRAME_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def node_environment(*, this_machine_only: bool) -> dict[str, str]:
    """What to add to the environment of each node."""
    environment = _KEEP_FRAME_MEMORY | {"OPENBLAS_NUM_THREADS": "1"}
    is_fast_dds = "fastrtps" in rclpy.get_rmw_implementation_identifier()
    if this_machine_only:
        environment |= dict.fromkeys(("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"), "")
        # The profile is stricter than LOCALHOST, which would replace its transports.
        discovery = "SYSTEM_DEFAULT" if is_fast_dds else "LOCALHOST"
        return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": discovery} | dds_profile("loopback")
    if any(os.environ.get(variable) for variable in _PROFILE_VARIABLES):
        return environment
    return environment | dds_profile("network")


def listener_environment(namespace: str) -> dict[str, str]:
    """For a command that listens to the cell in `namespace`."""
    is_unreal = is_under(namespace, SIM_NAMESPACE) or is_under(namespace, REPLAY_NAMESPACE)
    return node_environment(this_machine_only=is_unreal)


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """The environment of a ROS domain on loopback that no other demo or test is using."""
    for domain in map(str, _PRIVATE_DOMAINS):
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0gangue-domain-{domain}")
            except OSError:
                continue
            if domain != os.environ.get("ROS_DOMAIN_ID"):
                yield node_environment(this_machine_only=True) | {"ROS_DOMAIN_ID": domain}
                return
    raise UserError("Every private ROS domain is in use. Stop some of the other demos.")


def dds_profile(name: str) -> dict[str, str]:
    """Fast DDS 3 renamed the variable and some tags, and ROS warns about the old variable."""
    old, new = _PROFILE_VARIABLES
    rclpy.get_rmw_implementation_identifier()  # loads the library
    is_version_2 = "/libfastrtps" in Path("/proc/self/maps").read_text()
    used, unused = (old, new) if is_version_2 else (new, old)
    file = f"{name}-jazzy.xml" if is_version_2 else f"{name}.xml"
    return {used: str(share_directory() / "config" / "dds" / file), unused: ""}
