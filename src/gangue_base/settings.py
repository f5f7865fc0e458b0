"""Settings declared once, with type, unit, range and meaning.

Validation, ROS parameter descriptors and the reference page all come from these declarations.
"""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from gangue_base.errors import UserError


class Settings(BaseModel):
    """A group of settings. Groups nest, directly or as `dict[str, Group]`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=()
    )


SettingsT = TypeVar("SettingsT", bound=Settings)


def setting(
    default: Any, meaning: str, *, unit: str = "", within: tuple[float, float] | None = None
) -> Any:
    """Declares one setting. A default of `...` makes it required."""
    low, high = within or (None, None)
    extra: dict[str, Any] = {"unit": unit, "within": within}
    return Field(default, description=meaning, ge=low, le=high, json_schema_extra=extra)


def unit_of(field: FieldInfo) -> str:
    return str(_extra(field).get("unit", ""))


def range_of(field: FieldInfo) -> tuple[float, float] | None:
    within: tuple[float, float] | None = _extra(field).get("within")
    return within


def load_settings(group: type[SettingsT], values: Mapping[str, Any], source: str) -> SettingsT:
    """Validates nested `values`. `source` says where they came from, for the error."""
    try:
        return group.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key is also a missing one, and the misspelling is the cause.
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        explained = " ".join(_explain(group, problem) for problem in (unknown or problems)[:5])
        raise UserError(f"{source}: {explained}") from None


def each_setting(settings: Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
    """The dotted name, declaration and value of every setting, however deep."""
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if isinstance(value, Settings):
            yield from each_setting(value, f"{prefix}{name}.")
        elif isinstance(value, dict):
            for key, member in value.items():
                yield from each_setting(member, f"{prefix}{name}.{key}.")
        else:
            yield f"{prefix}{name}", field, value


def flatten(values: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as dotted names, which is how ROS holds parameters."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        inner = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if twice := flat.keys() & inner.keys():
            raise UserError(f"'{min(twice)}' is set twice. Keep one.")
        flat |= inner
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name in sorted(flat, key=lambda name: name.count(".")):
        *groups, key = name.split(".")
        inner = nested
        for group in groups:
            inner = inner.setdefault(group, {})
            if not isinstance(inner, dict):
                raise UserError(f"'{group}' has a value, and also holds '{name}'. Keep one.")
        inner[key] = flat[name]
    return nested


def member_group(field: FieldInfo) -> type[Settings] | None:
    """The group that a field holds, alone or as the items of a dict or list."""
    candidate: Any
    for candidate in (field.annotation, *get_args(field.annotation)):
        is_class = isinstance(candidate, type) and get_origin(candidate) is None
        if is_class and issubclass(candidate, Settings):
            return candidate
    return None


def _extra(field: FieldInfo) -> dict[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def _locate(
    group: type[Settings], path: Sequence[int | str]
) -> tuple[type[Settings], FieldInfo | None]:
    """The innermost group on `path`, and the field that it ends in, if there is one."""
    field = group.model_fields.get(str(path[0])) if path else None
    member = member_group(field) if field else None
    if field is None or member is None:
        return group, field
    is_collection = get_origin(field.annotation) in (dict, list, tuple)
    rest = path[2:] if is_collection else path[1:]
    return _locate(member, rest) if rest else (group, field)


def _explain(root: type[Settings], problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    value, kind = problem["input"], problem["type"]
    group, field = _locate(root, problem["loc"])
    if kind == "extra_forbidden":
        name = str(problem["loc"][-1])
        for parent, inner in group.model_fields.items():
            if (member := member_group(inner)) and name in member.model_fields:
                return f"Unknown key '{key}'. Indent it under '{parent}'."
        nearest = difflib.get_close_matches(name.lower(), group.model_fields, n=1, cutoff=0)
        return f"Unknown key '{key}'. The nearest valid name is '{nearest[0]}'."
    if kind == "missing":
        return f"'{key}' is missing." + (f" {field.description}" if field else "")
    if field and (within := range_of(field)) and kind.endswith("_than_equal"):
        low, high = within
        unit = unit_of(field)
        span = f"{low:g} to {high:g} {unit}".strip()
        hint = ""
        if unit.split("/")[0] == "m" and low <= float(value) / 1000 <= high:
            hint = f" If that is in millimetres, write {float(value) / 1000:g}."
        return f"'{key}' is {value}, outside the range {span}.{hint}"
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if isinstance(value, Mapping | list):
        return f"'{key}': {reason}." if key else f"{reason}."
    return f"'{key}' is {value!r:.60}: {reason}."
