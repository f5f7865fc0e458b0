import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch

from gangue_perception.networks.architecture import BOX_LOSSES
from gangue_perception.training.box_losses import BOX_LOSS_FUNCTIONS, BoxPairs

# 4x2 about (2, 1) and 5x4 about (3.5, 3): they share 3x1 of 25, inside an enclosure of 6x5.
PREDICTED, TRUE = [0, 0, 4, 2], [1, 1, 6, 5]
IOU = 3 / 25
CENTRES = (1.5**2 + 2**2) / (6**2 + 5**2)
SIDES = (4 - 5) ** 2 / 6**2 + (2 - 4) ** 2 / 5**2
ASPECT = 4 / math.pi**2 * (math.atan(5 / 4) - math.atan(4 / 2)) ** 2
ANGLE = math.cos(2 * (math.asin(2 / 2.5) - math.pi / 4))
DISTANCE = sum(1 - math.exp(-(2 - ANGLE) * ratio**2) for ratio in (1.5 / 6, 2 / 5))
SHAPE = sum((1 - math.exp(-mismatch)) ** 4 for mismatch in (1 / 5, 2 / 4))
WORKED = {
    "giou": 1 - IOU + (30 - 25) / 30,
    "ciou": 1 - IOU + CENTRES + ASPECT**2 / (1 - IOU + ASPECT),
    "siou": 1 - IOU + (DISTANCE + SHAPE) / 2,
    "eiou": 1 - IOU + CENTRES + SIDES,
    "esiou": 1 - IOU + (DISTANCE + SHAPE) / 2 + SIDES,
    "focal-eiou": IOU**0.5 * (1 - IOU + CENTRES + SIDES),
}


def loss_and_gradient(name, predicted, true):
    predicted = torch.tensor(predicted, dtype=torch.float32, requires_grad=True)
    loss = BOX_LOSS_FUNCTIONS[name](BoxPairs(predicted, torch.tensor(true, dtype=torch.float32)))
    return loss.item(), torch.autograd.grad(loss, predicted)[0]


@pytest.mark.parametrize("name", BOX_LOSSES)
def test_value_is_the_one_worked_from_the_equations(name):
    assert loss_and_gradient(name, PREDICTED, TRUE)[0] == pytest.approx(WORKED[name], abs=1e-6)
    assert loss_and_gradient(name, TRUE, TRUE)[0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("name", BOX_LOSSES)
@pytest.mark.parametrize(
    "pair",
    [
        (TRUE, TRUE),
        ([10, 10, 12, 12], TRUE),
        ([2, 2, 2, 2], TRUE),
        (TRUE, [2, 2, 2, 2]),
        ([2, 2, 2, 2], [2, 2, 2, 2]),
        ([0, 0, 7, 6], TRUE),
    ],
    ids=["identical", "disjoint", "no-size", "true-no-size", "both-no-size", "concentric"],
)
def test_gradients_are_finite(name, pair):
    loss, gradient = loss_and_gradient(name, *pair)
    assert math.isfinite(loss) and gradient.isfinite().all()


def test_no_gradient_passes_through_the_focal_weight():
    focal, plain = (loss_and_gradient(name, PREDICTED, TRUE)[1] for name in ("focal-eiou", "eiou"))
    assert torch.allclose(focal, IOU**0.5 * plain)


boxes = st.tuples(*[st.integers(0, 200)] * 2, *[st.integers(1, 200)] * 2).map(
    lambda box: [box[0], box[1], box[0] + box[2], box[1] + box[3]]
)


@given(st.sampled_from(BOX_LOSSES), boxes, boxes)
def test_losses_do_not_depend_on_place_or_scale(name, predicted, true):
    loss = loss_and_gradient(name, predicted, true)[0]
    moved = ([4 * side + 64 for side in box] for box in (predicted, true))
    assert loss >= -1e-6
    assert loss_and_gradient(name, *moved)[0] == pytest.approx(loss, abs=1e-4)
