"""The life of a node's process."""

import gc
import signal
from collections.abc import Callable

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from gangue_base.errors import UserError
from gangue_bringup.process import EXIT_REFUSED
from gangue_ros.topics import is_under


class Finished(Exception):
    """Raised in a callback when the node's work is done."""


def run_node(name: str, make_node: Callable[[], Node], arguments: list[str]) -> int:
    """Spins the node until it is told to stop, and returns the exit status."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    # rclpy's own handlers would close the context before the node has sent its last cancels.
    rclpy.init(args=[name, *arguments], signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        # Python runs signal handlers only between waits.
        every(node, 0.25, lambda: None)
        # A full collection over all that the imports made would cost a frame.
        gc.freeze()
        while not signals:
            executor.spin_once()
    except Finished:
        pass
    except UserError as error:
        get_logger(name).fatal(str(error))
        return EXIT_REFUSED
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0


def every(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that keeps going when the node's clock stands still or jumps."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def require_namespace(node: Node, root: str) -> None:
    if not is_under(node.get_namespace(), root):
        raise UserError(
            f"The {node.get_name()} runs only under {root}, so that it cannot move a real arm. "
            f"Start it with 'gangue run', or add --ros-args -r __ns:={root}."
        )
