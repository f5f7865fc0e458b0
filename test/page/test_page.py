"""The real node, with a probe in the place of the cell."""

import json
import re
import shutil
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
import pytest
from gangue.msg import ArmSummary, CellStatus, Finding, Lump, LumpArray, OutcomeCount
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from gangue_page.view import REASONS
from gangue_ros import topics
from gangue_ros.diagnostics import Diagnostics
from gangue_sorting.messages import to_pose, to_vector
from gangue_sorting.values import Reason

MARKUP = "<img src=x onerror=alert(1)> 矸石"
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


class Cell:
    def __init__(self, graph):
        zone = {"zone_start_x": 2.0, "zone_end_x": 3.0, "zone_min_y": -0.5, "zone_max_y": 0.5}
        ended = [
            ("gangue", "removed", "picked", 1000.0),
            ("gangue", "unconfirmed", "no_result", 500.0),
            ("gangue", "missed", "arms_busy", 100.0),
            ("gangue", "missed", "blocked", 400.0),
            ("coal", "passed", "coal", 7000.0),
            ("unknown", "passed", "unknown_class", 50.0),
        ]
        self.status = CellStatus(
            state=CellStatus.STATE_PICKING,
            view_start_x=0.0,
            view_end_x=1.0,
            arms=[ArmSummary(name="arm1", available=True, **zone)],
            outcomes=[
                OutcomeCount(class_name=name, outcome=outcome, reason=reason, count=1, mass=mass)
                for name, outcome, reason, mass in ended
            ],
        )
        # Midway between the ends of the view and the zone, which is the middle of the drawing.
        lump = Lump(class_name="gangue", pose=to_pose(1.5, 0, 0), size=to_vector((0.2, 0.2, 0.1)))
        self.jpeg = cv2.imencode(".jpg", np.zeros((36, 64, 3), np.uint8))[1].tobytes()
        messages = {
            topics.CELL_STATUS: self.status,
            topics.LUMPS: LumpArray(lumps=[lump]),
            topics.PREVIEW: CompressedImage(format="jpeg", data=self.jpeg),
        }
        self._outputs = [
            (graph.probe.create_publisher(type(message), topic, 1), message)
            for topic, message in messages.items()
        ]
        self._diagnostics = Diagnostics(graph.probe, dict)
        self.timer = graph.probe.create_timer(0.1, self._publish)

    def _publish(self):
        for publisher, message in self._outputs:
            publisher.publish(message)
        self._diagnostics.update("", {}, {"ledger": "The disk is full."})

    def subscriptions(self):
        return sum(publisher.get_subscription_count() for publisher, _ in self._outputs)


def start_page(graph):
    node = graph.node("page", port=0)
    return node, graph.until(lambda: re.search(r"http://\S+/", node.log))[0]


def fetch(address):
    with build_opener(ProxyHandler({})).open(address) as response:
        return response.read()


def test_every_reason_for_a_miss_has_words():
    not_misses = {Reason.PICKED, Reason.NO_FEEDBACK, Reason.NO_RESULT, Reason.COAL}
    assert REASONS.keys() == set(Reason) - not_misses


def test_it_subscribes_only_while_a_browser_looks_and_cannot_steer(graph):
    cell = Cell(graph)
    node, address = start_page(graph)
    graph.until(lambda: ("page", "/") in graph.probe.get_node_names_and_namespaces())
    graph.spin(1)
    assert cell.subscriptions() == 0

    graph.until(lambda: None not in json.loads(fetch(f"{address}state"))["ages"].values())
    assert fetch(f"{address}picture") == cell.jpeg
    for topic in (topics.CELL_STATUS, topics.LUMPS, topics.PREVIEW):
        (subscription,) = graph.probe.get_subscriptions_info_by_topic(f"/{topic}")
        assert subscription.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    published = dict(graph.probe.get_publisher_names_and_types_by_node("page", "/"))
    assert published.keys() <= {"/rosout", "/parameter_events"}
    assert graph.probe.get_client_names_and_types_by_node("page", "/") == []

    graph.until(lambda: cell.subscriptions() == 0)
    assert node.interrupt() == 0
    assert "Traceback" not in node.log


@pytest.fixture
def tab():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("The page is tested in Chromium, and there is no 'chromium' on PATH")
    driver = pytest.importorskip("playwright.sync_api", reason="Playwright drives Chromium")
    with driver.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser.new_page(viewport={"width": 1024, "height": 768})
        browser.close()


def test_a_browser_shows_the_cell_its_faults_its_silence_and_a_lost_connection(graph, tab):
    cell = Cell(graph)
    node, address = start_page(graph)
    errors, requests = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(address)

    def shows(selector, text):
        graph.until(lambda: graph.spin(0.2) or text in tab.text_content(selector))

    shows("#state", "Picking")
    shows("#problems", "The disk is full.")
    figures = [tab.text_content(name) for name in ("#taken", "#share", "#missed", "#coal")]
    assert figures == ["1.500", "75%", "0.500", "7.000"]
    misses = tab.locator("#misses li").all_text_contents()
    assert misses == ["No room to grip0.400 t", "Arms busy0.100 t"]
    graph.until(lambda: tab.evaluate("picture.naturalWidth") == 64)
    middle = "[...belt.getContext('2d').getImageData(belt.width / 2, belt.height / 2, 1, 1).data]"
    graph.until(lambda: tab.evaluate(middle) == [0xE6, 0x9F, 0x00, 0xFF])

    cell.status.state = CellStatus.STATE_FAULT
    cell.status.faults = [Finding(code="model", message=MARKUP)]
    shows("#state", "Fault")
    assert tab.text_content("#problems .error") == MARKUP

    cell.timer.cancel()
    shows("#state", "No signal")
    shows("#no-picture", "No picture for")
    node.interrupt()
    shows("#state", "Not connected")
    assert tab.inner_text("#problem-count") == "Not known"
    assert errors == []
    assert all(url.startswith(address) for url in requests)
