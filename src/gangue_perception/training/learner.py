"""One step of learning: the optimisers, mixed precision and the weights' moving average."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from gangue_base.errors import UserError
from gangue_perception.networks.network import Network
from gangue_perception.training.compute import Compute
from gangue_perception.training.frames import Batch
from gangue_perception.training.loss import task_losses
from gangue_perception.training.settings import TrainingSettings

MAX_GRADIENT_NORM = 10.0


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each convolution. PyTorch's own takes only 2D weights."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = torch.bfloat16 if dtype == torch.bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            gradient = weight.grad.permute(0, 2, 3, 1).flatten(1)
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(gradient)
            momentum = self.state[weight]["momentum"].lerp_(gradient, 0.1)
            update = orthogonalised(gradient.lerp(momentum, 0.9).to(self.dtype))
            size = 0.2 * max(update.shape) ** 0.5  # as large as AdamW's, so they share a rate
            filters = weight.mul_(1 - group["lr"] * group["weight_decay"]).permute(0, 2, 3, 1)
            filters.add_(update.reshape(filters.shape), alpha=-group["lr"] * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Brings all singular values near 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


def _optimizers(
    network: Network, settings: TrainingSettings, compute: Compute
) -> list[torch.optim.Optimizer]:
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
    return [adam, Muon(dense, settings.weight_decay, compute.fast_type)] if dense else [adam]


class Learner:
    def __init__(self, network: Network, settings: TrainingSettings, compute: Compute) -> None:
        self.network = network.to(compute.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._forward: nn.Module = self.network
        if compute.processes > 1:
            self._forward = nn.parallel.DistributedDataParallel(self.network)
        self.average: Network = copy.deepcopy(self.network).eval()
        self._compute, self._average_decay = compute, settings.average_decay
        self._optimizers = _optimizers(self.network, settings, compute)
        scaled = compute.fast_type == torch.float16
        self._scaler = torch.GradScaler(compute.device.type, enabled=scaled)
        self._followed, self._averaged = (
            [tensor for tensor in net.state_dict().values() if tensor.is_floating_point()]
            for net in (self.network, self.average)
        )

    def step(self, batch: Batch, learning_rate: float, steps_done: int) -> dict[str, float]:
        with self._compute.mixed_precision():
            predictions = self._forward(batch.images)
        losses = task_losses(self.network, predictions, batch.targets)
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
