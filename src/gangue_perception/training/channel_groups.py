"""Channels that can only be removed together, because layers add, share or pass them on."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
import torch_pruning
from torch import Tensor, nn

from gangue_perception.networks.improvements import (
    BranchWeights,
    ContextualTransformer,
    CoordinateAttention,
)
from gangue_perception.networks.network import Network


class ChannelGroup:
    def __init__(self, name: str, root: nn.Conv2d, graph: torch_pruning.DependencyGraph) -> None:
        self.name, self._root, self._graph = name, root, graph

    @property
    def width(self) -> int:
        return self._root.out_channels

    def remove(self, channels: Sequence[int]) -> None:
        self._coupled(channels).prune()

    def convolutions(self, *, writing: bool) -> list[tuple[nn.Conv2d, list[int], list[int]]]:
        """Those that write or read the group, with their own channels and the group's to match."""
        return [
            (item.dep.target.module, item.idxs, item.root_idxs)
            for item in self._coupled(range(self.width)).items
            if isinstance(item.dep.target.module, nn.Conv2d)
            and self._graph.is_out_channel_pruning_fn(item.dep.handler) == writing
        ]

    def weights_held(self) -> Iterator[tuple[nn.Conv2d, int]]:
        """How many of each convolution's weights belong to the group."""
        for layer, channels, _ in self.convolutions(writing=True):
            yield layer, layer.weight.numel() * len(channels) // layer.out_channels
        for layer, channels, _ in self.convolutions(writing=False):
            yield layer, layer.weight.numel() * len(channels) // layer.in_channels

    def weight_norms(self) -> Tensor:
        norms = torch.zeros(self.width)
        for layer, own, ours in self.convolutions(writing=True):
            norms[ours] += layer.weight.detach()[own].flatten(1).norm(p=1, dim=1).cpu()
        return norms

    @contextmanager
    def gated(self, gates: Tensor) -> Iterator[None]:
        """Multiplies the channels by `gates` (sample, channel) wherever a layer reads them."""

        def gate(
            own: list[int], ours: list[int], layer: nn.Conv2d, inputs: tuple[Tensor]
        ) -> Tensor:
            factors = inputs[0].new_ones(len(gates), layer.in_channels)
            factors[:, own] = gates[:, ours].to(factors)
            return inputs[0] * factors[:, :, None, None]

        hooks = [
            layer.register_forward_pre_hook(partial(gate, own, ours))
            for layer, own, ours in self.convolutions(writing=False)
        ]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()

    def _coupled(self, channels: Sequence[int]) -> torch_pruning.Group:
        remove_filters = torch_pruning.prune_conv_out_channels
        return self._graph.get_pruning_group(self._root, remove_filters, list(channels))


def channel_groups(network: Network) -> list[ChannelGroup]:
    """All but the head's outputs, and the channels in and around attention blocks."""

    def head_maps(network: Network, images: Tensor) -> list[Tensor]:
        levels = network.body(images)
        return [output(level) for output, level in zip(network.head.outputs, levels, strict=True)]

    # The trace misreads bare weights as channels, so it sees only those of ConvNeXt's layer scale.
    network.eval().body.stem.conv.requires_grad_(False)
    attention: set[nn.Module] = set()
    for block in network.modules():
        if isinstance(block, CoordinateAttention | ContextualTransformer):
            attention.update(block.modules())
        elif isinstance(block, BranchWeights):
            block.requires_grad_(False)
    example = next(network.parameters()).new_zeros(1, network.channels, 64, 64).requires_grad_()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        graph = torch_pruning.DependencyGraph().build_dependency(network, example, head_maps)
    network.requires_grad_(True)
    groups, seen = [], set(attention)
    for name, layer in network.body.named_modules():
        if isinstance(layer, nn.Conv2d) and layer.groups == 1 and layer not in seen:
            group = ChannelGroup(name.removesuffix(".conv"), layer, graph)
            writers, readers = (
                {conv for conv, _, _ in group.convolutions(writing=side)} for side in (True, False)
            )
            if attention.isdisjoint(writers | readers):
                groups.append(group)
            seen |= writers
    return groups
