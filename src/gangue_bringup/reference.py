"""The reference page for launch arguments and parameters, made from their declarations."""

import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from gangue_base.settings import Settings, member_group, range_of, unit_of
from gangue_bringup.arguments import MEANINGS
from gangue_bringup.cell_settings import NODE_SETTINGS

_HEAD = """\
# Arguments and parameters

`gangue parameters` prints this page from the declarations in the code.

## Launch arguments

Give them to `ros2 launch gangue bringup.launch.py` as `params_file:=cell.yaml`, or to
`gangue run` in the same way or as `--params-file cell.yaml`. An argument beats the parameter file.

| Argument | Meaning |
|---|---|
"""
_FILES = """
## The parameter file

It is a ROS parameter file, such as [cell.yaml](../config/cell.yaml). A section is `/**/NODE` for
any namespace, `/NAMESPACE/NODE` for one, or `/**` for whichever nodes know its keys. Paths in it
are relative to the file. An unknown key or a value out of range stops the start, with the nearest
valid name or the range. Parameters are read-only: to change one, restart the cell.
"""
_COLUMNS = "| Parameter | Default | Range | Meaning |\n|---|---|---|---|\n"


def reference_page() -> str:
    arguments = "".join(f"| `{name}` | {meaning} |\n" for name, meaning in MEANINGS.items())
    nodes = "".join(
        f"\n### `{node}`\n\n{_COLUMNS}{''.join(_rows(group))}"
        for node, group in NODE_SETTINGS.items()
    )
    return _HEAD + arguments + _FILES + nodes


def _rows(group: type[Settings], prefix: str = "") -> Iterator[str]:
    for name, field in group.model_fields.items():
        if member := member_group(field):
            each = ".NAME" if get_origin(field.annotation) is dict else ""
            yield from _rows(member, f"{prefix}{name}{each}.")
        else:
            meaning = str(field.description).replace("<", "&lt;")
            yield f"| `{prefix}{name}` | {_default(field)} | {_range(field)} | {meaning} |\n"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default in (None, "") else f"`{json.dumps(field.default)}`"


def _range(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    within = range_of(field)
    return f"{within[0]:g} to {within[1]:g} {unit_of(field)}".strip() if within else ""
