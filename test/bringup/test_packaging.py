import tomllib
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGE = ElementTree.parse(ROOT / "package.xml")


def test_both_builds_have_one_version():
    assert PROJECT["version"] == PACKAGE.findtext("version")


def test_a_ros_install_gets_every_library_that_pip_does():
    lines = (ROOT / "requirements-ros.txt").read_text().splitlines()
    from_pip = {line for line in lines if not line.startswith("#")}
    from_rosdep = {element.text for element in PACKAGE.findall("exec_depend")}
    rosdep_names = {"opencv-python-headless": "opencv", "pillow": "pil"}
    assert from_pip <= set(PROJECT["dependencies"])
    for requirement in set(PROJECT["dependencies"]) - from_pip:
        name = requirement.split(">=")[0]
        assert name.startswith("ros-") or f"python3-{rosdep_names.get(name, name)}" in from_rosdep


def test_a_ros_install_can_train_with_the_libraries_that_pip_would_take():
    _, *lines = (ROOT / "requirements-train.txt").read_text().splitlines()
    assert lines == PROJECT["optional-dependencies"]["train"]
