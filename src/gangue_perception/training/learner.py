"""One step of learning: the optimisers, mixed precision and the weights' moving average."""

import copy

import torch
from torch import Tensor, nn

from gangue_base.errors import UserError
from gangue_perception.networks.network import Network
from gangue_perception.training.checkpoints import load_checkpoint
from gangue_perception.training.compute import Compute
from gangue_perception.training.distillation import distillation_loss, recording_features
from gangue_perception.training.frames import Batch
from gangue_perception.training.loss import task_losses
from gangue_perception.training.muon import Muon
from gangue_perception.training.settings import TrainingSettings

MAX_GRADIENT_NORM = 10.0


def _optimizers(network: Network, settings: TrainingSettings) -> list[torch.optim.Optimizer]:
    body = [weight for weight in network.body.parameters() if weight.ndim == 4]
    dense = [weight for weight in body if weight.shape[1] > 1 and settings.optimizer == "muon"]
    rest = [weight for weight in network.parameters() if not any(weight is w for w in dense)]
    groups = [
        {"params": [w for w in rest if w.ndim == 4], "weight_decay": settings.weight_decay},
        {"params": [w for w in rest if w.ndim != 4], "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return [torch.optim.SGD(groups, momentum=0.937, nesterov=True)]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True)
    return [adam, Muon(dense, settings.weight_decay)] if dense else [adam]


def _teacher(name: str, student: Network) -> Network:
    teacher = load_checkpoint(name).network
    if teacher.channels > student.channels:
        raise UserError(f"The teacher '{name}' needs near-infrared, and this run has 3 channels.")
    device = next(student.parameters()).device
    return teacher.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class Learner:
    def __init__(self, network: Network, settings: TrainingSettings, compute: Compute) -> None:
        self.network = network.to(compute.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._teacher = _teacher(settings.teacher, self.network) if settings.teacher else None
        self._forward: nn.Module = self.network
        if compute.processes > 1:
            self._forward = nn.parallel.DistributedDataParallel(self.network)
        self.average: Network = copy.deepcopy(self.network).eval()
        self._compute, self._average_decay = compute, settings.average_decay
        self._optimizers = _optimizers(self.network, settings)
        scaled = compute.fast_type == torch.float16
        self._scaler = torch.GradScaler(compute.device.type, enabled=scaled)
        self._followed, self._averaged = (
            [tensor for tensor in net.state_dict().values() if tensor.is_floating_point()]
            for net in (self.network, self.average)
        )

    def step(self, batch: Batch, learning_rate: float, steps_done: int) -> dict[str, float]:
        with self._compute.mixed_precision(), recording_features(self.network) as maps:
            predictions = self._forward(batch.images)
        losses = task_losses(self.network, predictions, batch.targets)
        if self._teacher:
            losses["distillation"] = distillation_loss(self._teacher, batch.images, maps)
        total = torch.stack(list(losses.values())).sum()
        self.network.zero_grad()
        self._scaler.scale(total).backward()
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        # In float16, gradients overflow by design, and the scaler skips those steps.
        if not total.isfinite() or not (norm.isfinite() or self._scaler.is_enabled()):
            raise UserError(
                f"The loss is not a number at step {steps_done + 1}. The last good checkpoints are "
                "untouched. Train into another folder with a lower --learning-rate."
            )
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            self._scaler.step(optimizer)
        self._scaler.update()
        decay = min(self._average_decay, steps_done / (steps_done + 20))
        torch._foreach_lerp_(self._averaged, self._followed, 1 - decay)
        return {task: loss.item() for task, loss in losses.items()}

    def freeze_statistics(self) -> None:
        """For batches of too few frames to say what is normal."""
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs, besides the averaged weights."""
        state = {f"live/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for number, optimizer in enumerate(self._optimizers):
            for index, slots in optimizer.state_dict()["state"].items():
                state |= {f"optimizer{number}/{index}/{key}": slots[key] for key in slots}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        live = {name: state[f"live/{name}"] for name in self.network.state_dict()}
        self.network.load_state_dict(live)
        for number, optimizer in enumerate(self._optimizers):
            saved = optimizer.state_dict()
            for name, tensor in state.items():
                if name.startswith(f"optimizer{number}/"):
                    _, index, key = name.split("/")
                    saved["state"].setdefault(int(index), {})[key] = tensor
            optimizer.load_state_dict(saved)
