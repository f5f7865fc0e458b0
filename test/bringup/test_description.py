import json

import pytest

from gangue_base.errors import UserError
from gangue_base.files import share_directory
from gangue_bringup.arguments import Arguments
from gangue_bringup.description import describe_cell
from gangue_bringup.process import EXIT_REFUSED

CELL = share_directory() / "config" / "cell.yaml"


@pytest.fixture(autouse=True)
def ros_home(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))


@pytest.fixture
def file_with(tmp_path):
    def write(text):
        (tmp_path / "cell.yaml").write_bytes(text.encode())
        return str(tmp_path / "cell.yaml")

    return write


def cell(**arguments):
    return {process.executable: process for process in describe_cell(Arguments(**arguments))}


def rules(process, flag):
    words = process.ros_arguments
    return dict(words[i + 1].split(":=", 1) for i, word in enumerate(words) if word == flag)


def parameters(process):
    return {name: json.loads(value) for name, value in rules(process, "-p").items()}


def sorting_section(*lines):
    return "\n    ".join(["/**/sorting:\n  ros__parameters:", *lines])


def test_a_real_cell_starts_disabled_and_keeps_the_users_discovery():
    nodes = cell(params_file=str(CELL), namespace="north", image_topic="/basler/image/compressed")
    assert list(nodes) == ["perception", "sorting"]
    sorting = nodes["sorting"]
    assert sorting.namespace == "/north"
    assert not parameters(sorting).keys() & {"start_enabled", "allowed_simulation_models"}
    assert rules(sorting, "-r")["camera/camera_info"] == "/basler/camera_info"
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE" not in sorting.environment


@pytest.mark.parametrize(("source", "root"), [({"sim": "true"}, "/sim"), ({"bag": "b"}, "/replay")])
def test_a_real_cells_arguments_cannot_send_unreal_picks_to_its_arms(file_with, source, root):
    file = file_with(sorting_section("ledger: {path: /var/real.sqlite}"))
    nodes = cell(params_file=file, namespace="/north", image_topic="/basler/image", **source)
    for process in nodes.values():
        assert process.namespace == f"{root}/north"
        assert rules(process, "-r") == {"/clock": "clock", "/tf_static": "tf_static"}
        assert any("/dds/loopback" in value for value in process.environment.values())
    assert "ledger.path" not in parameters(nodes["sorting"])
    shared = cell(share="true", **source)["sorting"]
    assert any("/dds/network" in value for value in shared.environment.values())


def test_the_bags_clock_drives_the_cell_but_not_the_player():
    nodes = cell(bag="recording", params_file=str(CELL))
    follows = {name: parameters(process)["use_sim_time"] for name, process in nodes.items()}
    assert follows == {"perception": True, "sorting": True, "player": False}
    assert parameters(nodes["sorting"])["arms.arm2.feedback"] is False
    listening = cell(bag="recording", params_file=str(CELL), arm_feedback="true")["sorting"]
    assert parameters(listening)["arms.arm1.feedback"] is True


def test_the_simulator_keeps_the_users_planning_but_not_their_hardware(file_with):
    file = file_with(sorting_section("planning.policy: fifo", "encoder: {scale: 0.001}"))
    given = parameters(cell(sim="true", params_file=file)["sorting"])
    assert (given["planning.policy"], given["encoder.scale"]) == ("fifo", 0.1)


def test_a_file_as_typed_on_windows_gives_the_right_types_and_paths(file_with, tmp_path):
    text = sorting_section(
        "calibration: 标定/camera 1.yaml",
        "encoder: {scale: 1e-3, configured_speed: 1}",
        "classes: {gangue: [1, 矸石]}",
    )
    given = parameters(
        cell(params_file=file_with("\ufeff" + text.replace("\n", "\r\n")))["sorting"]
    )
    assert given["calibration"] == str(tmp_path / "标定/camera 1.yaml")
    assert given["encoder.scale"] == 0.001
    assert isinstance(given["encoder.configured_speed"], float)
    assert given["classes.gangue"] == ["1", "矸石"]


def test_arguments_beat_a_namespaces_section_which_beats_the_wildcard(file_with):
    file = file_with(
        "north: {perception: {ros__parameters: {threads: 2, device: cuda}}}\n"
        "/south/perception: {ros__parameters: {threads: 3}}\n"
        "/**/perception: {ros__parameters: {threads: 4, bit_depth: 12}}\n"
    )
    given = parameters(cell(params_file=file, namespace="north", device="cpu")["perception"])
    assert (given["threads"], given["bit_depth"], given["device"]) == (2, 12, "cpu")


def test_a_section_for_every_node_gives_each_what_it_knows(file_with):
    file = file_with("/**: {ros__parameters: {threads: 2, use_sim_time: true, encoder.scale: 3}}")
    given = {name: parameters(node) for name, node in cell(params_file=file, page="true").items()}
    assert given == {
        "perception": {"threads": 2, "use_sim_time": True},
        "sorting": {"encoder.scale": 3.0, "use_sim_time": True},
        "page": {"use_sim_time": False},
    }


def test_the_page_cannot_end_the_cell():
    nodes = cell(page_port="9000", sim="true")
    assert parameters(nodes["page"])["port"] == 9000
    assert [name for name, node in nodes.items() if not node.ends_cell(EXIT_REFUSED)] == ["page"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**: {ros__parameters: {calibraton: a}}", "nearest valid name is 'calibration'"),
        (sorting_section("encoder: {scael: 2}"), "'encoder.scael'.*nearest valid name is 'scale'"),
        (
            sorting_section("arms: {a: {zone_start_x: 2000, zone_end_x: 3}}"),
            "'arms.a.zone_start_x' is 2000, outside the range -100 to 100 m.*write 2",
        ),
        (sorting_section("arms: {a: {zone_end_x: 3}}"), "'arms.a.zone_start_x' is missing"),
        (sorting_section("scale: 2"), "'scale'. Indent it under 'encoder'"),
        (sorting_section("encoder.scale: 0,5"), "'encoder.scale' is '0,5'.*number"),
        (sorting_section("encoder.scale: 1", "encoder: {scale: 2}"), "set twice"),
        (sorting_section("calibration: a", "calibration: b"), "duplicate key"),
        ("sortng: {ros__parameters: {}}", "no node 'sortng'. The nearest is 'sorting'"),
        ("sorting: {ros_parameters: {calibration: a}}", "not under a node's 'ros__parameters:'"),
        ("/south/sorting: {ros__parameters: {}}", "sections for /south"),
        ("a: !!python/object/apply:os.getcwd []", "not valid"),
        ("a: &a {b: *a}", "over the limit"),
    ],
)
def test_a_mistake_in_the_file_is_named(file_with, text, cause):
    with pytest.raises(UserError, match=cause):
        cell(params_file=file_with(text))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sim": "ture"}, "Give true or false"),
        ({"sim": "true", "bag": "b"}, "cannot be used together"),
        ({"seed": "3"}, "Add sim"),
        ({"namespace": "belt-1"}, "not a ROS name"),
        ({"log_level": "loud"}, "Choose from"),
        ({"params_file": "absent.yaml"}, "Cannot read absent.yaml"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(arguments, cause):
    with pytest.raises(UserError, match=cause):
        cell(**arguments)
