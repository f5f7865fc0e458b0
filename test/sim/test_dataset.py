import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gangue_base.errors import UserError
from gangue_base.files import read_yaml
from gangue_cli.main import app
from gangue_perception.datasets import load_dataset
from gangue_sim.camera import Camera
from gangue_sim.dataset import render_sample
from gangue_sim.rendering.scenes import draw_scene


def render(*arguments):
    return CliRunner().invoke(app, ["render", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return [path.read_bytes() for path in sorted(folder.glob("images/*/*"))]


def test_the_trainer_reads_what_is_rendered(tmp_path):
    out = tmp_path / "煤 set [1]"
    result = render(out, "--frames", 6, "--val-share", 0.5, "--nir", "--size", "320x180", "--json")
    dataset = load_dataset(out)
    assert dataset.simulated
    assert list(dataset.class_names) == ["coal", "gangue"]
    assert [len(dataset.split(name)) for name in ("train", "val")] == [3, 3]
    samples = [*dataset.split("train"), *dataset.split("val")]
    assert all(sample.load(channels=4).shape == (180, 320, 4) for sample in samples)
    counts = np.bincount(np.concatenate([sample.labels.class_ids for sample in samples]))
    assert json.loads(result.stdout)["boxes"] == {"coal": counts[0], "gangue": counts[1]}


def test_seeds_repeat_and_splits_share_no_frame(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        render(tmp_path / name, "--frames", 2, "--val-share", 0.5, "--seed", seed)
    a, b, c = (contents(tmp_path / name) for name in "abc")
    assert a == b
    assert len({*a, *c}) == 4


def test_a_set_for_evaluation_has_only_that_split(tmp_path):
    render(tmp_path, "--frames", 1, "--val-share", 1)
    assert "train" not in read_yaml(tmp_path / "data.yaml")
    assert len(load_dataset(tmp_path).split("val")) == 1


@pytest.mark.parametrize("size", [(640, 360), (64, 128), (1000, 400), (1921, 1081)])
def test_labels_stay_inside_frames_of_any_shape(size):
    for seed in range(3):
        sample = render_sample(np.random.default_rng(seed), "all", size)
        assert sample.colour.shape[1::-1] == size
        for _, x, y, width, height in sample.labels:
            assert 0 < width / 2 <= min(x, 1 - x) + 1e-9
            assert 0 < height / 2 <= min(y, 1 - y) + 1e-9


def test_each_condition_is_what_it_is_called():
    def lumps(condition):
        rng = np.random.default_rng(0)
        return [
            lump for _ in range(5) for lump in draw_scene(rng, condition).scatter(rng, Camera())
        ]

    def brightness(condition):
        rngs = map(np.random.default_rng, range(4))
        return np.mean([render_sample(rng, condition, (128, 72)).colour for rng in rngs])

    assert max(lump.length for lump in lumps("small")) <= 0.08
    assert np.mean([lump.base_z > 0 for lump in lumps("stacked")]) > 0.2
    assert brightness("dim") < 0.7 * brightness("small")


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "data.yaml").write_text("mine")
    with pytest.raises(UserError, match="not empty"):
        render(tmp_path, "--frames", 1)
    with pytest.raises(UserError, match="Not a directory"):
        render(tmp_path / "data.yaml", "--frames", 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("option", "value", "cure"),
    [
        ("--size", "720p", "640x360"),
        ("--size", "0x0", "64 to 4096"),
        ("--size", "4000x100", "times the height"),
    ],
)
def test_a_bad_option_names_the_cure(tmp_path, option, value, cure):
    with pytest.raises(UserError, match=cure):
        render(tmp_path, option, value)
