"""Reads a ROS parameter file, and refuses what ROS would ignore in silence."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gangue_base.errors import UserError
from gangue_base.files import read_yaml
from gangue_base.settings import Settings, flatten

_MARKER = "ros__parameters"
_EVERY_NODE = "**"
_PATHS = ("calibration", "ledger.path")
_PATHS_OR_NAMES = ("model", "scenario")
_MAX_ENTRIES = 10_000


def read_params_file(
    path: Path, nodes: Mapping[str, type[Settings]], namespace: str
) -> dict[str, dict[str, Any]]:
    """The dotted parameters of each of `nodes`. Paths in the file are relative to the file.

    A section is `NODE`, `/**/NODE` or `/**` for any namespace, or `/NAMESPACE/NODE` for one.
    """
    document = read_yaml(path)
    _check_size(path, document)
    found: dict[str, dict[str, Any]] = {node: {} for node in nodes}
    sections = [(name.strip("/"), values) for name, values in _sections(path, document, "")]
    elsewhere = set()
    # Sections for one namespace come last, so that they win.
    for name, values in sorted(sections, key=lambda section: _scope(section[0]) != ""):
        node, scope = name.rpartition("/")[2], _scope(name)
        if node not in (*nodes, _EVERY_NODE):
            nearest = difflib.get_close_matches(node.lower(), nodes, n=1, cutoff=0)[0]
            raise UserError(f"{path}: there is no node '{node}'. The nearest is '{nearest}'.")
        if scope and scope != namespace.strip("/"):
            elsewhere.add(f"/{scope}")
            continue
        for key, value in values.items():
            for each in _owners(key, nodes) if node == _EVERY_NODE else [node]:
                found[each][key] = _anchored(key, value, path)
    if elsewhere and not any(_scope(name) == namespace.strip("/") != "" for name, _ in sections):
        raise UserError(
            f"{path} has sections for {', '.join(sorted(elsewhere))}, but the cell's namespace is "
            f"/{namespace.strip('/')}. Set the namespace, or start the sections with /**/."
        )
    return found


def _owners(key: str, nodes: Mapping[str, type[Settings]]) -> list[str]:
    """The nodes that know the key. A misspelt one goes to the likeliest, which refuses it."""
    if key == "use_sim_time":
        return list(nodes)
    known = [name for group in nodes.values() for name in group.model_fields]
    (nearest,) = difflib.get_close_matches(key.partition(".")[0], known, n=1, cutoff=0)
    return [node for node, group in nodes.items() if nearest in group.model_fields]


def _scope(section: str) -> str:
    scope = section.rpartition("/")[0]
    return "" if scope in ("*", "**") else scope


def _sections(path: Path, level: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(level, Mapping):
        raise UserError(
            f"{path}: '{name.strip('/')}' is not under a node's '{_MARKER}:' line. "
            "Compare its spelling and indentation with config/cell.yaml."
        )
    sections = []
    for key, inner in level.items():
        if key != _MARKER:
            sections += _sections(path, inner, f"{name}/{str(key).strip('/')}")
        elif isinstance(inner, Mapping):
            sections.append((name, flatten(inner)))
        elif inner is not None:
            raise UserError(f"{path}: '{_MARKER}' must hold 'key: value' lines.")
    return sections


def _anchored(key: str, value: Any, params_file: Path) -> Any:
    if not value or not isinstance(value, str):
        return value
    is_path = key in _PATHS or (key in _PATHS_OR_NAMES and Path(value).suffix)
    return str(params_file.absolute().parent / Path(value).expanduser()) if is_path else value


def _check_size(path: Path, document: Any) -> None:
    """YAML's aliases can make a small file endless."""
    waiting = [document]
    for _ in range(_MAX_ENTRIES):
        if not waiting:
            return
        value = waiting.pop()
        if isinstance(value, Mapping | list):
            waiting += value.values() if isinstance(value, Mapping) else value
    raise UserError(f"{path} is over the limit of {_MAX_ENTRIES} entries.")
