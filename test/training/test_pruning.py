import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from gangue_base.errors import UserError
from gangue_perception.networks.architecture import parse_architecture
from gangue_perception.networks.network import Network
from gangue_perception.training.channel_groups import channel_groups
from gangue_perception.training.checkpoints import load_checkpoint
from gangue_perception.training.compute import Compute
from gangue_perception.training.frames import Batch, Frames
from gangue_perception.training.pruning import Pruner, PruningSettings
from gangue_perception.training.pruning_run import cut_network
from gangue_perception.training.settings import training_settings

CPU = Compute(torch.device("cpu"))


@pytest.fixture
def pruner(trained, painted):
    frames = Frames(painted.split("train"), (64, 64), 3)
    probe = Batch.of([frames[index] for index in range(4)], CPU.device)
    return lambda **rules: Pruner(load_checkpoint(trained).network, probe, PruningSettings(**rules))


@pytest.mark.parametrize("name", ["belt+cot+bifpn", "yolov5s-gangue", "yolov7-tiny-gangue"])
def test_removing_channels_equals_masking_them(name):
    torch.manual_seed(0)
    network, image = Network(parse_architecture(name), 3, 2).eval(), torch.rand(1, 64, 64, 3) * 255
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.bias.data.normal_()
    full = network.parameter_count()
    for group in channel_groups(network):
        channels, gates = torch.randperm(group.width)[:8].tolist(), torch.ones(1, group.width)
        gates[:, channels] = 0
        with torch.no_grad(), group.gated(gates):
            masked = network(image).class_logits
        group.remove(channels)
        with torch.no_grad():
            assert torch.allclose(network(image).class_logits, masked, atol=1e-4), group.name
    assert network.parameter_count() < 0.95 * full
    twin = Network(network.architecture, 3, 2).eval()
    twin.adopt(network.state_dict())
    assert torch.equal(twin(image).boxes, network(image).boxes)


def test_the_gradient_ranks_filters_as_masking_does(pruner):
    estimated, exact = (pruner(saliency=way) for way in ("gradient", "masking"))
    ranks = [each.saliency(each.groups[-1]).argsort().argsort() for each in (estimated, exact)]
    assert np.corrcoef(*ranks)[0, 1] > 0.5  # chance gives 0, give or take 0.15


@pytest.mark.parametrize("method", ["pagcp", "weight-norm"])
def test_it_stops_at_the_flops_target_or_the_loss_limit(pruner, method):
    by_flops = pruner(method=method, keep_flops=0.7)
    by_flops.run()
    assert 0.55 < by_flops.kept_flops <= 0.7
    by_loss = pruner(method=method, keep_flops=0.01, max_loss_change=0.5)
    by_loss.run()
    assert by_loss.kept_flops < 1 and by_loss.loss_change <= 0.501


def test_an_impossible_target_is_explained(pruner):
    with pytest.raises(UserError, match="Ask to keep more"):
        pruner(method="weight-norm", keep_flops=0.01).run()


def test_the_cut_is_stored_and_reused(trained, painted, tmp_path):
    def cut(keep, folder=tmp_path):
        pruning = PruningSettings(keep_flops=1, keep_parameters=keep, probe_samples=4)
        training = training_settings("fast")
        return cut_network(load_checkpoint(trained), painted, pruning, training, folder, CPU)

    checkpoint, report = cut(0.6)
    assert checkpoint.record.pruned
    assert checkpoint.network.parameter_count() <= 0.6 * report["before"]["parameters"]
    assert cut(0.6)[1] == report
    with pytest.raises(UserError, match="differs in: keep_parameters"):
        cut(0.5)
    with pytest.raises(UserError, match="another run"):
        cut(0.6, trained)
