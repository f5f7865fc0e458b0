"""Where a run computes: the device, its number format, and the processes under torchrun."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

from gangue_base.errors import UserError
from gangue_base.memory import keep_freed_memory

T = TypeVar("T")


@dataclass(frozen=True)
class Compute:
    device: torch.device
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        """One process validates, writes and talks."""
        return self.rank == 0

    @property
    def fast_type(self) -> torch.dtype:
        """Half precision where the hardware has it. Emulated, it is slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return torch.bfloat16 if native else torch.float16
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

    def mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.fast_type, self.fast_type != torch.float32)

    def from_leader(self, work: Callable[[], T]) -> T:
        """Only the leader does the work, and all processes get its result."""
        result: list[Any] = [work() if self.leads else None]
        if self.processes > 1:
            distributed.broadcast_object_list(result)
        return result[0]


@contextmanager
def computing_on(device_name: str = "auto") -> Iterator[Compute]:
    """CUDA is untested: no machine of this project has a GPU."""
    if device_name not in ("auto", "cpu", "cuda"):
        raise UserError(f"Unknown device '{device_name}'. Choose from auto, cpu, cuda.")
    if device_name == "cuda" and not torch.cuda.is_available():
        raise UserError("PyTorch sees no CUDA device. Install its CUDA build, or use --device cpu.")
    device = torch.device("cpu")
    if device_name != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    keep_freed_memory()
    if not distributed.is_torchelastic_launched():
        yield Compute(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Compute(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
