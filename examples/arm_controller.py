"""An arm's side of the contract. Put your robot's motion in `follow` and `grasp`.

python arm_controller.py --ros-args -r __ns:=/my_cell -p arm:=arm1
"""

from contextlib import suppress

import rclpy
from gangue.msg import ArmStatus, CellStatus, PickResult, PickTarget
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


class ArmController(Node):
    def __init__(self):
        super().__init__("arm_controller")
        arm = f"arms/{self.declare_parameter('arm', 'arm1').value}"
        self.picks, self.cell, self.heard_at = {}, CellStatus(), 0.0
        self.results = self.create_publisher(PickResult, f"{arm}/result", 10)
        self.status = self.create_publisher(ArmStatus, f"{arm}/status", 1)
        self.create_subscription(PickTarget, f"{arm}/pick", self.on_pick, 100)
        self.create_subscription(CellStatus, "cell_status", self.on_cell_status, 1)
        self.create_timer(0.02, self.tick)

    def on_cell_status(self, cell):
        if cell.run_id == self.cell.run_id or cell.state == CellStatus.STATE_PICKING:
            self.cell, self.heard_at = cell, seconds(self.header().stamp)

    def on_pick(self, pick):  # revisions arrive in order
        if pick.action == PickTarget.ACTION_PICK:
            self.picks[pick.id] = pick
        elif pick.id in self.picks:
            self.finish(pick, PickResult.OUTCOME_REFUSED, "cancelled")

    def tick(self):
        self.status.publish(ArmStatus(header=self.header(), state=ArmStatus.STATE_READY))
        now, cell = seconds(self.header().stamp), self.cell
        # A dead sorter can't cancel, and without an encoder of our own we can't follow its picks.
        alive = now - self.heard_at < 0.5
        self.picks = {i: p for i, p in self.picks.items() if alive and i.startswith(cell.run_id)}
        travel = cell.belt_travel + cell.belt_speed * (now - seconds(cell.header.stamp))
        pick = min(self.picks.values(), key=lambda pick: seconds(pick.grasp_time), default=None)
        if pick and now >= seconds(pick.commit_time):
            x = pick.pose.position.x + travel - pick.belt_travel
            if x > pick.window_end_x:
                self.finish(pick, PickResult.OUTCOME_REFUSED, "the lump has left the window")
            elif self.follow(pick, x):
                self.finish(pick, self.grasp(pick, x))

    def follow(self, pick, x):
        """Head for the pose, or for the lump once it is past it. True when over the lump."""
        return x >= pick.pose.position.x

    def grasp(self, pick, x):
        self.get_logger().info(f"Grasping {pick.id} at x={x:.3f}, y={pick.pose.position.y:.3f}")
        return PickResult.OUTCOME_SUCCEEDED

    def finish(self, pick, outcome, reason=""):
        del self.picks[pick.id]
        result = PickResult(id=pick.id, revision=pick.revision, outcome=outcome, reason=reason)
        result.header = self.header()
        self.results.publish(result)

    def header(self):
        return Header(stamp=self.get_clock().now().to_msg())


if __name__ == "__main__":
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # rclpy's can strike in mid-publish
    with suppress(KeyboardInterrupt):
        rclpy.spin(ArmController())
