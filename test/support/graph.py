"""A private ROS graph for a test: our nodes as real processes, and a probe that talks to them."""

import os
import signal
import subprocess
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

GANGUE = [sys.executable, "-P", "-m", "gangue_cli"]
PATIENCE = 40


class Running:
    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, process_group=0, **options
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def wait(self):
        return self.process.wait(PATIENCE)

    def interrupt(self):
        """As Ctrl-C in a terminal does."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()

    def children(self):
        """The process ids of our nodes, by name."""
        listing = subprocess.run(
            ["ps", "-ww", "-o", "pid=,args=", "--ppid", str(self.process.pid)],
            capture_output=True,
            text=True,
        )
        rows = [line.split() for line in listing.stdout.splitlines()]
        return {row[row.index("node") + 1]: int(row[0]) for row in rows if "node" in row}


class Graph:
    def __init__(self, folder):
        self._folder, self._running = folder, []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.probe = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.probe)
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def start(self, *command, **options):
        self._running.append(
            Running(command, self._folder / f"{len(self._running)}.log", **options)
        )
        return self._running[-1]

    def gangue(self, *arguments):
        return self.start(*GANGUE, *arguments)

    def node(self, name, params_file=None, **parameters):
        options = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        file = ["--params-file", params_file] if params_file else []
        return self.gangue("node", name, "--ros-args", *file, *options)

    def listen(self, message_type, topic, qos=100):
        received = []
        self.probe.create_subscription(message_type, topic, lambda m: received.append(m), qos)
        return received

    def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not (result := condition()):
            logs = "" if time.monotonic() < deadline else [each.log for each in self._running]
            assert logs == "", "\n".join(["Waited in vain.", *logs])
            self._executor.spin_once(0.02)
        return result

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + PATIENCE)

    def call(self, service_type, name, **fields):
        client = self.probe.create_client(service_type, name)
        self.until(client.service_is_ready)
        # The first reply can be lost while the server is still discovering the client.
        self.spin(0.3)
        future = client.call_async(service_type.Request(**fields))
        self.until(future.done)
        self.probe.destroy_client(client)
        return future.result()

    def diagnosis(self, node):
        """The node's newest message and values."""
        for array in reversed(self._diagnostics):
            if array.status[0].name == node:
                values = {pair.key: pair.value for pair in array.status[0].values}
                return {"message": array.status[0].message, **values}
        return {"message": ""}

    def now(self):
        return self.probe.get_clock().now().to_msg()

    def close(self):
        for running in self._running:
            try:
                running.interrupt()
            finally:
                running.process.kill()
        self._executor.shutdown()
        self.probe.destroy_node()
        self._context.shutdown()
