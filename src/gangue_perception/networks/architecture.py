"""Names of architectures: a base, then any improvements, as in `yolov5s+convnext+esiou`."""

from dataclasses import dataclass
from typing import Literal

from gangue_base.errors import UserError

SIZE_STEP = 32  # input sizes are multiples of this
BOX_LOSSES = ("giou", "ciou", "siou", "eiou", "esiou", "focal-eiou")
BLOCKS = {
    "belt": ("convnext", "bifpn", "coordinate-attention", "cot"),
    "yolov5s": ("convnext", "bifpn"),
    "yolov7-tiny": ("coordinate-attention", "cot", "bi-elan"),
}


@dataclass(frozen=True)
class Architecture:
    family: str
    blocks: frozenset[str]
    box_loss: str

    @property
    def name(self) -> str:
        for name, known in NAMED.items():
            if known == self:
                return name
        loss = [] if self.box_loss == NAMED[self.family].box_loss else [self.box_loss]
        return "+".join([self.family, *sorted(self.blocks), *loss])

    @property
    def usual_channels(self) -> Literal[3, 4]:
        """The second paper adds a near-infrared channel."""
        return 4 if self.family == "yolov7-tiny" else 3


NAMED = {
    "belt": Architecture("belt", frozenset(), "giou"),
    "yolov5s": Architecture("yolov5s", frozenset(), "ciou"),
    "yolov5s-gangue": Architecture("yolov5s", frozenset(BLOCKS["yolov5s"]), "esiou"),
    "yolov7-tiny": Architecture("yolov7-tiny", frozenset(), "ciou"),
    "yolov7-tiny-gangue": Architecture(
        "yolov7-tiny", frozenset(BLOCKS["yolov7-tiny"]), "focal-eiou"
    ),
}


def parse_architecture(name: str) -> Architecture:
    base_name, *additions = (part.strip() for part in name.lower().split("+"))
    if base_name not in NAMED:
        raise UserError(f"Unknown architecture '{base_name}'. Choose from {', '.join(NAMED)}.")
    base = NAMED[base_name]
    allowed = (*BLOCKS[base.family], *BOX_LOSSES)
    for addition in additions:
        if addition not in allowed:
            raise UserError(
                f"'{addition}' cannot be added to {base_name}. Choose from {', '.join(allowed)}."
            )
    losses = set(additions) & set(BOX_LOSSES)
    if len(losses) > 1:
        raise UserError(f"'{name}' names more than one box loss. Keep one.")
    blocks = base.blocks | (set(additions) - losses)
    return Architecture(base.family, blocks, losses.pop() if losses else base.box_loss)
