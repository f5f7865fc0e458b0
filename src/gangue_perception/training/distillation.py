"""Learning from a trained network's feature maps, which say far more than the boxes do."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from gangue_perception.networks.network import Network

WEIGHT = 2.0  # of each map's unexplained share
RIDGE = 0.1


@contextmanager
def recording_features(network: Network) -> Iterator[list[Tensor]]:
    """Collects the backbone's maps at strides 8 and 16, and the neck's at 16, which all have."""
    maps: list[Tensor] = []
    body = network.body
    hooks = [
        body.stage3.register_forward_hook(lambda _, __, out: maps.append(out)),
        body.stage4.register_forward_hook(lambda _, __, out: maps.append(out)),
        body.register_forward_hook(lambda _, __, levels: maps.append(levels[1])),
    ]
    try:
        yield maps
    finally:
        for hook in hooks:
            hook.remove()


def distillation_loss(teacher: Network, images: Tensor, student_maps: list[Tensor]) -> Tensor:
    with torch.no_grad(), recording_features(teacher) as teacher_maps:
        teacher(images[..., : teacher.channels])
    pairs = zip(student_maps, teacher_maps, strict=True)
    return WEIGHT * torch.stack([unexplained_share(*pair) for pair in pairs]).sum()


def unexplained_share(student: Tensor, teacher: Tensor) -> Tensor:
    """Of the teacher's variance, after a ridge regression on the student's channels.

    Solving for the best adapter in each batch leaves none to train, store or share out.
    """
    given, wanted = _standardised(student), _standardised(teacher)
    with torch.no_grad():
        gram = given.T @ given / len(given)
        gram.diagonal().add_(RIDGE)
        adapter = torch.linalg.solve_ex(gram, given.T @ wanted / len(given)).result
    return (given @ adapter - wanted).square().mean()


def _standardised(features: Tensor) -> Tensor:
    cells = features.float().permute(0, 2, 3, 1).flatten(0, 2)
    cells = cells - cells.mean(0)
    return cells * (cells.square().mean() + 1e-12).rsqrt()
