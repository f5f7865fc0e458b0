"""A deployed model is one ONNX file: finding, reading and writing it."""

import json
from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import ValidationError

from gangue_base.errors import UserError
from gangue_base.files import replacing, share_directory
from gangue_perception import ultralytics_model
from gangue_perception.model_info import FORMAT_VERSION, ModelInfo, contract_problem

DEFAULT_MODEL = "belt"
METADATA_KEY = "gangue"
MAX_MODEL_BYTES = 1_000_000_000


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share_directory() / "models").glob("*.onnx"))}


def resolve_model(model: str | Path | None) -> Path:
    """The file that a path or a shipped model's name stands for."""
    name = str(model or DEFAULT_MODEL)
    path = Path(name).expanduser()
    if path.suffix and path.is_file():
        return path
    shipped = shipped_models()
    if name in shipped:
        return shipped[name]
    if path.is_file():
        return path
    cause = f"{path} is a folder" if path.is_dir() else f"There is no model '{name}'"
    raise UserError(
        f"{cause}. Give the path of an .onnx file, or the name of a shipped model: "
        f"{', '.join(shipped) or 'none is installed'}."
    )


def write_model(path: Path, graph: onnx.ModelProto, info: ModelInfo) -> None:
    """Checks that `graph` keeps the contract, and stores it with its metadata."""
    if problem := contract_problem(graph, info):
        raise ValueError(f"The graph cannot be deployed: {problem}.")
    onnx.helper.set_model_props(graph, {METADATA_KEY: info.model_dump_json()})
    with replacing(path) as draft:
        draft.write_bytes(graph.SerializeToString())


def read_model(model: str | Path | None) -> tuple[onnx.ModelProto, ModelInfo]:
    """A graph that keeps the contract, and its metadata. No other file is read."""
    path = resolve_model(model)
    graph = _parse(path)
    properties = {entry.key: entry.value for entry in graph.metadata_props}
    if METADATA_KEY not in properties:
        if "names" in properties:
            return graph, ultralytics_model.adapt(path, graph, properties)
        raise UserError(
            f"{path} doesn't name its classes. Export it with 'gangue export' or from Ultralytics."
        )
    info = _parse_info(path, properties[METADATA_KEY])
    if problem := contract_problem(graph, info):
        raise UserError(f"{path} contradicts its metadata: {problem}. Export it again.")
    return graph, info


def _parse(path: Path) -> onnx.ModelProto:
    if path.suffix.lower() in (".pt", ".pth", ".safetensors"):
        raise UserError(
            f"{path} is a checkpoint, not a deployed model. Export it to ONNX with "
            "'gangue export', or with 'yolo export format=onnx' if Ultralytics made it."
        )
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise UserError(f"{path} is over the limit of 1 GB for a model.")
        graph = onnx.ModelProto.FromString(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except DecodeError:
        graph = onnx.ModelProto()
    if not graph.graph.node or not graph.opset_import:
        raise UserError(f"{path} is cut short, or is not an ONNX model. Copy or export it again.")
    if any(tensor.external_data for tensor in _tensors(graph)):
        raise UserError(
            f"{path} keeps its weights in other files, which are never read. "
            "Export it as one file, without external data."
        )
    return graph


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Every tensor, wherever it is: initialisers, attributes, subgraphs and functions."""
    if isinstance(message, onnx.TensorProto):
        yield message
    elif not isinstance(message, onnx.ValueInfoProto):
        for field, value in message.ListFields():
            if field.message_type:
                for child in [value] if isinstance(value, Message) else value:
                    yield from _tensors(child)


def _parse_info(path: Path, text: str) -> ModelInfo:
    try:
        document = json.loads(text)
        if (version := document["format_version"]) > FORMAT_VERSION:
            raise UserError(
                f"{path} has model format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade gangue, or export the model with this release."
            )
        return ModelInfo.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"'{first['loc'][0]}': {first['msg']}"
    except (ValueError, KeyError, TypeError):
        cause = "it is not JSON with a format_version"
    raise UserError(f"The metadata of {path} is damaged ({cause}). Export the model again.")
