"""Reading YAML, writing files safely, and finding the files that we ship."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from gangue_base.errors import UserError

MAX_YAML_BYTES = 1_000_000


def read_yaml(path: Path) -> dict[Any, Any]:
    """The mapping in a YAML file. An empty file is an empty mapping."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_YAML_BYTES:
        raise UserError(f"{path} is over the limit of 1 MB for a YAML file.")
    try:
        document = YAML(typ="safe", pure=True).load(content)
    except (YAMLError, ValueError, RecursionError) as error:
        detail = str(error).split("To suppress this check")[0].strip()
        detail = detail.replace('in "<byte string>", ', "at ")
        raise UserError(f"{path} is not valid UTF-8 YAML: {detail}") from error
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise UserError(f"{path} must hold 'key: value' lines, with a space after each colon.")
    return document


def read_versioned(path: Path, kind: str, version: int, cure: str) -> dict[Any, Any]:
    """A YAML file of ours, less its `format_version`. `cure` says how to come by one."""
    document = read_yaml(path)
    stated = document.pop("format_version", None)
    if stated is None:
        raise UserError(f"{path} is not a {kind}: it has no 'format_version: {version}'. {cure}")
    if stated not in (version, str(version)):
        raise UserError(
            f"{path} has format_version {stated!r:.20}, and this release reads version {version}. "
            "Upgrade gangue."
        )
    return document


def write_yaml(path: Path, document: dict[str, Any]) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    with replacing(path) as draft:
        yaml.dump(document, draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. `path` is replaced only by a whole file, even on a power cut."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb") as stream:
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def share_directory() -> Path:
    """The folder that holds our `config` and `models`, in an install or a source tree."""
    for parent in Path(__file__).parents:  # unresolved, to stay inside a --symlink-install
        for candidate in (parent / "share" / "gangue", parent):
            if (candidate / "package.xml").is_file() and (candidate / "config").is_dir():
                return candidate
    raise UserError("The install is incomplete: share/gangue is missing. Install gangue again.")
