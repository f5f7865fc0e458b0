import pytest

pytest.importorskip("torch")

import torch

from gangue_base.errors import UserError
from gangue_perception.datasets import load_dataset
from gangue_perception.networks.architecture import NAMED
from gangue_perception.networks.network import Network
from gangue_perception.training.checkpoints import BEST
from gangue_perception.training.distillation import RIDGE, distillation_loss, recording_features
from gangue_perception.training.distillation import unexplained_share as unexplained
from gangue_perception.training.muon import BLOCK_ROWS, orthogonalised
from gangue_perception.training.settings import training_settings
from gangue_perception.training.starting_point import starting_point
from support.painted_frames import write_painted_frames


def noise(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_muon_keeps_the_directions_and_evens_out_their_strengths():
    left, _, right = torch.linalg.svd(noise(16, 40), full_matrices=False)
    update = orthogonalised(1e-4 * left @ torch.logspace(0, -2, 16).diag() @ right)
    strengths = left.T @ update @ right.T
    assert torch.allclose(strengths, strengths.diag().diag(), atol=1e-3)
    assert strengths.diag().min() > 0.65 and strengths.diag().max() < 1.25
    assert not orthogonalised(torch.zeros(4, 9)).any()


def test_muon_splits_wide_layers_into_blocks():
    matrix = noise(3 * BLOCK_ROWS, 2 * BLOCK_ROWS)
    first = orthogonalised(matrix[:, :BLOCK_ROWS])
    assert torch.allclose(orthogonalised(matrix)[:, :BLOCK_ROWS], first, atol=1e-5)


def test_a_student_may_hold_the_teachers_features_in_any_order_and_scale():
    teacher = noise(4, 3, 32, 32)
    shrinkage = (RIDGE / (1 + RIDGE)) ** 2
    assert unexplained(5 - 9 * teacher.flip(1), teacher) == pytest.approx(shrinkage, rel=0.05)
    assert unexplained(teacher[:, :1], teacher) == pytest.approx(2 / 3, abs=0.02)
    assert unexplained(noise(4, 3, 32, 32, seed=1), teacher) > 0.99


@pytest.mark.parametrize("name", ["yolov5s-gangue", "yolov7-tiny-gangue"])
def test_belt_can_teach_the_papers_networks(name):
    teacher = Network(NAMED["belt"], 3, 2).eval()
    student, images = Network(NAMED[name], 4, 2), 128 + 30 * noise(2, 64, 64, 4)
    with recording_features(student) as maps:
        student(images)
    distillation_loss(teacher, images, maps).backward()
    assert student.body.stem.conv.weight.grad.any()
    assert all(weight.grad is None for weight in teacher.parameters())


def test_a_taught_run_nears_its_teacher(run, trained, tmp_path):
    first, last = run(tmp_path, epochs=3, teacher=str(trained)).history
    assert last.losses["distillation"] < first.losses["distillation"]


def test_a_teacher_passes_on_what_it_saw_and_needs(run, painted, tmp_path):
    real = load_dataset(write_painted_frames(tmp_path, nir=True, simulated=False))
    settings = training_settings("fast", {"size": 64})
    starting_point(real, settings, start="scratch", channels=4).save(tmp_path / BEST)
    taught = settings.model_copy(update={"teacher": str(tmp_path)})
    assert not starting_point(painted, taught, start="scratch").record.simulation_only
    with pytest.raises(UserError, match="needs near-infrared"):
        run(tmp_path / "run", epochs=1, teacher=str(tmp_path))
