import math

import pytest

pytest.importorskip("torch")

import torch

from gangue_base.errors import UserError
from gangue_perception.networks import improvements
from gangue_perception.networks.architecture import BLOCKS, BOX_LOSSES, parse_architecture
from gangue_perception.networks.heads import AnchorFreeHead, AnchorHead
from gangue_perception.networks.network import Network
from gangue_perception.training.assignment import Targets, match_by_anchor, match_by_quality
from gangue_perception.training.loss import task_losses

IMAGES = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8, generator=torch.Generator())


def targets(*boxes):
    first = torch.zeros(len(boxes), dtype=torch.long)
    return Targets(first, first, torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4))


def filled(block, value=0.0):
    for layer in block.eval().modules():
        if isinstance(layer, torch.nn.Conv2d):
            for parameter in layer.parameters():
                parameter.data.fill_(value)
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eps = 1e-12
    return block.requires_grad_(False)


@pytest.mark.parametrize(
    ("name", "millions", "gflops", "tolerance"),
    [
        ("yolov5s", 7.02, 16.0, 0.02),
        ("yolov5s-gangue", None, 17.3, 0.06),
        ("yolov7-tiny", 6.03, 13.28, 0.02),
        ("yolov7-tiny-gangue", 6.62, 13.78, 0.02),
    ],
)
def test_sizes_are_the_papers(name, millions, gflops, tolerance):
    architecture = parse_architecture(name)
    with torch.device("meta"):
        network = Network(architecture, architecture.usual_channels, 2)
    assert network.gflops() == pytest.approx(gflops, rel=tolerance)
    if millions:
        assert network.parameter_count() / 1e6 == pytest.approx(millions, rel=tolerance)


@pytest.mark.parametrize("family", BLOCKS)
def test_each_block_can_be_switched_on_alone(family):
    with torch.device("meta"):
        networks = [
            Network(parse_architecture(name), 3, 2)
            for name in (family, *(f"{family}+{block}" for block in BLOCKS[family]))
        ]
    plain, *improved = (network.parameter_count() for network in networks)
    assert len(set(improved)) == len(improved) and min(improved) > plain


@pytest.mark.parametrize("family", BLOCKS)
def test_every_weight_learns_and_every_box_loss_applies(family):
    network = Network(parse_architecture("+".join([family, *BLOCKS[family]])), 3, 2)
    predictions = network(IMAGES)
    box_losses = set()
    for name in BOX_LOSSES:
        network.architecture = parse_architecture(f"{family}+{name}")
        losses = task_losses(network, predictions, targets([5, 5, 35, 25], [40, 2, 90, 60]))
        box_losses.add(losses["box"].item())
    assert len(box_losses) == len(BOX_LOSSES)
    assert all(loss.isfinite() for loss in task_losses(network, predictions, targets()).values())
    sum(losses.values()).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_names():
    assert parse_architecture("YOLOv5s + esiou+bifpn+convnext").name == "yolov5s-gangue"
    assert parse_architecture("yolov5s-gangue+ciou").name == "yolov5s+bifpn+convnext"
    for wrong in ("yolov8", "yolov5s+cot", "belt+ciou+siou"):
        with pytest.raises(UserError):
            parse_architecture(wrong)


def test_fusion_is_equation_1():
    fusion = improvements.Fusion(3, weighted=True)
    fusion.weights.weight.data = torch.tensor([1.0, 3.0, -2.0])
    fused = fusion(*torch.tensor([10.0, 20.0, 500.0]))
    assert fused.item() == pytest.approx((1 * 10 + 3 * 20) / 4.001)


def test_convnext_block():
    block = filled(improvements.ConvNeXtBlock(2))
    block.depthwise.weight[:, 0, 3, 3] = 1
    block.expand.weight[0, 1] = 2
    block.project.weight[0, 0] = 3
    # Layer norm makes (5, 9) into (-1, 1).
    gelu_of_2 = 1 + math.erf(2 / math.sqrt(2))
    out = block(torch.tensor([5.0, 9.0]).view(1, 2, 1, 1))
    assert out.flatten().tolist() == pytest.approx([5 + 0.1 * 3 * gelu_of_2, 9])


def test_coordinate_attention_gates_by_row_and_column():
    block = filled(improvements.CoordinateAttention(1))
    block.squeeze.conv.weight[0] = 1  # hard swish passes values from 3 up unchanged
    block.row_gate.weight[0, 0], block.column_gate.weight[0, 0] = 0.1, -0.2
    features = torch.tensor([[3.0, 5.0, 7.0], [9.0, 11.0, 13.0]])
    rows, columns = torch.tensor([[5.0], [11.0]]), torch.tensor([6.0, 8.0, 10.0])
    expected = features * (0.1 * rows).sigmoid() * (-0.2 * columns).sigmoid()
    assert torch.allclose(block(features[None, None])[0, 0], expected)


def test_cot_adds_static_context_to_a_weighted_neighbourhood():
    block = filled(improvements.ContextualTransformer(4))
    block.key.conv.weight[:, 0, 1, 1] = 2
    block.value.conv.weight[:, :, 0, 0] = torch.eye(4)
    block.attention[1].bias.view(9, 4)[5] = math.log(2)  # the right neighbour counts twice
    features = torch.arange(9.0).view(3, 3).expand(1, 4, 3, 3)
    out = block(features)[0, 0]
    assert out[1, 1].item() == pytest.approx(2 * 4 + (36 + 5) / 10)
    assert out[0, 0].item() == pytest.approx(2 * 0 + (0 + 2 * 1 + 3 + 4) / 10)


def test_anchors_match_by_size_in_three_cells():
    head = AnchorHead((1, 1, 1), 2)
    predictions = head.decode(torch.zeros(1, 3 * (64 + 16 + 4), 7), [(8, 8), (4, 4), (2, 2)])
    matches = match_by_anchor(head, predictions, targets([15, 27, 21, 33]))
    # A 6x6 box about (18, 30) is within a factor of 4 of only the 10x13 anchor.
    expected = [[x - 5, y - 6.5, x + 5, y + 6.5] for x, y in ((12, 28), (20, 28), (20, 36))]
    assert predictions.boxes[0, matches.rows].tolist() == expected


def test_every_box_gets_cells_of_its_own():
    head = AnchorFreeHead((1, 1), 2)
    predictions = head.decode(torch.zeros(1, 256 + 64, 6), [(16, 16), (8, 8)])
    boxes = targets([0, 0, 3, 3], [20, 20, 60, 60], [30, 30, 70, 70], [2, 100, 127, 104])
    matches = match_by_quality(head, predictions, boxes)
    assert set(matches.targets.tolist()) == {0, 1, 2, 3}
    assert len(matches.rows.unique()) == len(matches.rows)
    centres = head.cells(predictions.grids, "cpu")[0][matches.rows]
    owners = boxes.boxes[matches.targets]
    assert ((centres > owners[:, :2] - 8) & (centres < owners[:, 2:] + 8)).all()
