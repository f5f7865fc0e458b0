"""Choosing channels to remove: PAGCP with re-sorting, and the weight-norm rule to compare."""

import math
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from gangue_base.errors import UserError
from gangue_base.settings import Settings, setting
from gangue_perception.networks.network import Network
from gangue_perception.training.channel_groups import ChannelGroup, channel_groups
from gangue_perception.training.frames import Batch
from gangue_perception.training.loss import task_losses

CHANNEL_STEP = 16  # INT8 kernels work on 16 filters at a time
RATIO_STEPS = 8
FIRST_ALLOWANCE = 0.02  # the change of loss that one group may cause; each further pass doubles it


class PruningSettings(Settings):
    method: Literal["pagcp", "weight-norm"] = setting("pagcp", "How channels are chosen.")
    keep_flops: float = setting(0.55, "Stop at this share of the FLOPs.", within=(0.01, 1))
    keep_parameters: float = setting(1, "And this share of the parameters.", within=(0.01, 1))
    max_loss_change: float | None = setting(
        None, "Stop before any task's loss changes by more than this share.", within=(0.001, 100)
    )
    saliency: Literal["gradient", "masking"] = setting(
        "gradient", "'masking' tries each filter; 'gradient' estimates all from one pass."
    )
    probe_samples: int = setting(32, "The crops that losses are measured on.", within=(1, 1024))


class Pruner:
    """Cuts `network` in place. `probe` is the batch on which losses are measured."""

    def __init__(self, network: Network, probe: Batch, settings: PruningSettings) -> None:
        self._network, self._probe, self._settings = network, probe, settings
        self.groups = channel_groups(network)
        self._cells = network.output_cells()
        self._full_costs = self._costs()
        self._goal = self._full_costs * torch.tensor(
            [settings.keep_flops, settings.keep_parameters]
        )
        self._full_losses = self._current_losses = self._losses()

    @property
    def kept_flops(self) -> float:
        return float(self._costs()[0] / self._full_costs[0])

    @property
    def loss_change(self) -> float:
        """Of the most affected task, since before the pruning."""
        return _worst_change(self._losses(), self._full_losses)

    def run(self, on_cut: Callable[[float], None] = lambda kept_flops: None) -> None:
        if self._settings.method == "pagcp":
            self._prune_by_loss(on_cut)
        else:
            self._prune_by_norm(on_cut)
        if self._unmet().any() and self._settings.max_loss_change is None:
            raise UserError(
                f"With {CHANNEL_STEP} channels left in each layer that can be pruned, "
                f"{self.kept_flops:.0%} of the FLOPs remain. Ask to keep more."
            )

    def saliency(self, group: ChannelGroup) -> Tensor:
        """For each channel, the size of the change that masking it makes to the losses."""
        if self._settings.saliency == "masking":
            changes = [self._masked_losses(group, [c]) for c in range(group.width)]
            return (torch.stack(changes) / self._current_losses - 1).norm(dim=1)
        gates = torch.ones(len(self._probe.images), group.width, requires_grad=True)
        with group.gated(gates):
            relative = self._losses(with_gradient=True) / self._current_losses
        return torch.autograd.grad(relative.sum(), gates)[0].norm(dim=0)

    def _prune_by_loss(self, on_cut: Callable[[float], None]) -> None:
        allowance, limit = FIRST_ALLOWANCE, self._settings.max_loss_change or math.inf
        allowance = min(allowance, (1 + limit) ** (1 / len(self.groups)) - 1)
        while self._unmet().any() and (waiting := self._open_groups()):
            while waiting and self._unmet().any():
                # The paper's addition: each cut changes what the others save, so sort again.
                group = max(
                    waiting, key=lambda group: self._savings(group)[self._unmet()].sum().item()
                )
                waiting.remove(group)
                self._cut_within(group, allowance)
                on_cut(self.kept_flops)
            if allowance > limit or self.loss_change > 0.9 * limit:
                return
            allowance *= 2

    def _cut_within(self, group: ChannelGroup, allowance: float) -> None:
        """Grows the group's ratio until the most affected task passes its allowance."""
        order = self.saliency(group).argsort().tolist()
        step = CHANNEL_STEP * max(1, group.width // (RATIO_STEPS * CHANNEL_STEP))
        excess = (self._costs() - self._goal) / self._full_costs
        enough = (excess / self._savings(group)).max() * group.width
        count = 0
        while count < enough and count + step <= group.width - CHANNEL_STEP:
            losses = self._masked_losses(group, order[: count + step])
            if _worst_change(losses, self._current_losses) > allowance or self._over_limit(losses):
                break
            count += step
        if count:
            group.remove(order[:count])
            self._current_losses = self._losses()

    def _prune_by_norm(self, on_cut: Callable[[float], None]) -> None:
        """All groups shrink by the same share, losing the filters of the smallest L1 norm."""
        full = {group: group.width for group in self.groups}
        while self._unmet().any() and (groups := self._open_groups()):
            group = max(groups, key=lambda group: (group.width - CHANNEL_STEP / 2) / full[group])
            weakest = group.weight_norms().argsort()[:CHANNEL_STEP].tolist()
            if self._settings.max_loss_change and self._over_limit(
                self._masked_losses(group, weakest)
            ):
                return
            group.remove(weakest)
            on_cut(self.kept_flops)

    def _over_limit(self, losses: Tensor) -> bool:
        limit = self._settings.max_loss_change or math.inf
        return _worst_change(losses, self._full_losses) > limit

    def _open_groups(self) -> list[ChannelGroup]:
        return [group for group in self.groups if group.width >= 2 * CHANNEL_STEP]

    def _costs(self) -> Tensor:
        """Multiply-adds, and parameters."""
        operations = sum(layer.weight.numel() * cells for layer, cells in self._cells.items())
        return torch.tensor([operations, self._network.parameter_count()], dtype=torch.float64)

    def _unmet(self) -> Tensor:
        return self._costs() > self._goal

    def _savings(self, group: ChannelGroup) -> Tensor:
        """The shares of both costs that removing the whole group would save."""
        held = [(count * self._cells[layer], count) for layer, count in group.weights_held()]
        return torch.tensor(held).sum(0) / self._full_costs

    def _losses(self, *, with_gradient: bool = False) -> Tensor:
        with torch.set_grad_enabled(with_gradient):
            losses = task_losses(
                self._network, self._network(self._probe.images), self._probe.targets
            )
            return torch.stack(list(losses.values())).cpu() + 1e-6

    def _masked_losses(self, group: ChannelGroup, channels: list[int]) -> Tensor:
        gates = torch.ones(1, group.width)
        gates[:, channels] = 0
        with group.gated(gates):
            return self._losses()


def _worst_change(losses: Tensor, before: Tensor) -> float:
    return float((losses / before - 1).abs().max())
