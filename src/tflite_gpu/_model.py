"""Reads a model file, and says in one line what is wrong with one that cannot run."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Union

from tflite_gpu._errors import ModelError
from tflite_gpu._flatbuffer import OutOfBounds, Table

PathOrBytes = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview]

# Fields and values of TensorFlow Lite's schema.fbs.
MODEL_CODES, MODEL_GRAPHS, MODEL_DESCRIPTION, MODEL_BUFFERS = 1, 2, 3, 4
MODEL_METADATA, MODEL_SIGNATURES = 6, 7
GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPS, GRAPH_NAME = range(5)
OP_CODE, OP_INPUTS, OP_OUTPUTS, OP_OPTIONS, OP_CUSTOM_OPTIONS = 0, 1, 2, 4, 5
TENSOR_SHAPE, TENSOR_TYPE, TENSOR_NAME, TENSOR_QUANTIZATION = 0, 1, 3, 4
CODE_BUILTIN, CODE_CUSTOM = 0, 1
BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE = range(3)
QUANTIZATION_SCALES, QUANTIZATION_ZERO_POINTS = 2, 3
FLOAT16, DEQUANTIZE = 1, 6

OTHER_FORMATS = (
    (b"PK\x03\x04", "a zip archive (unpack it, or convert the model in it)"),
    (b"\x1f\x8b", "a gzip archive (unpack it)"),
    (b"\x89HDF", "a Keras HDF5 file (convert it with TFLiteConverter)"),
    (b"version https://git-lfs", "a Git LFS pointer (run: git lfs pull)"),
    (b"<", "a web page (download the raw file)"),
)


@dataclass(frozen=True)
class Source:
    """A model as a runtime takes it. `name` is for messages."""

    name: str
    path: str | None = None
    content: bytes | None = None


@dataclass(frozen=True)
class Model:
    source: Source
    content: bytes
    # As the plugin counts them: ops that only decode fp16 weights are left out.
    total_ops: int
    quantized: bool


def _read(model: PathOrBytes) -> tuple[Source, bytes]:
    if isinstance(model, (bytes, bytearray, memoryview)):
        content = bytes(model)
        return Source("The model", content=content), content
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(f"The model must be a path or bytes, not {type(model).__name__}.")
    name = os.fspath(model)
    try:
        with open(name, "rb") as file:
            content = file.read()
    except FileNotFoundError:
        raise ModelError(f"{name} does not exist.") from None
    except IsADirectoryError:
        raise ModelError(f"{name} is a folder, not a .tflite file.") from None
    except OSError as error:
        raise ModelError(f"{name} cannot be read: {error.strerror}.") from None
    # A runtime maps a file, but cannot read a pipe again, nor take a name that is not UTF-8.
    path = os.path.realpath(name)
    if os.path.isfile(path) and path.isprintable():
        return Source(name, path=path), content
    return Source(name, content=content), content


def _check_format(name: str, content: bytes) -> None:
    if not content:
        raise ModelError(f"{name} is empty.")
    if content[4:8] != b"TFL3":
        looks = [what for magic, what in OTHER_FORMATS if content[:64].lstrip().startswith(magic)]
        why = f"it looks like {looks[0]}" if looks else "it lacks the TFL3 mark"
        raise ModelError(f"{name} is not a TensorFlow Lite model: {why}.")


def _check_bounds(root: Table, size: int) -> None:
    root.text(MODEL_DESCRIPTION)
    for buffer in root.tables(MODEL_BUFFERS):
        buffer.vector(BUFFER_DATA, 1)
        if buffer.number(BUFFER_OFFSET, "Q") + buffer.number(BUFFER_SIZE, "Q") > size:
            raise OutOfBounds
    for entry in root.tables(MODEL_METADATA):
        entry.text(0)
    for signature in root.tables(MODEL_SIGNATURES):
        for entry in signature.tables(0) + signature.tables(1):
            entry.text(0)
    for graph in root.tables(MODEL_GRAPHS):
        graph.text(GRAPH_NAME)
        graph.vector(GRAPH_INPUTS, 4)
        graph.vector(GRAPH_OUTPUTS, 4)
        for tensor in graph.tables(GRAPH_TENSORS):
            tensor.vector(TENSOR_SHAPE, 4)
            tensor.text(TENSOR_NAME)
        for op in graph.tables(GRAPH_OPS):
            op.vector(OP_INPUTS, 4)
            op.vector(OP_OUTPUTS, 4)
            op.table(OP_OPTIONS)
            op.vector(OP_CUSTOM_OPTIONS, 1)


def _check_custom_ops(name: str, root: Table) -> None:
    names = {code.text(CODE_CUSTOM) for code in root.tables(MODEL_CODES)}
    if "edgetpu-custom-op" in names:
        raise ModelError(
            f"{name} is compiled for the Edge TPU, and no CPU or GPU can run it. "
            "Use the file that was given to edgetpu_compiler."
        )
    flex = sorted(op for op in names if op.startswith("Flex"))
    if flex:
        raise ModelError(
            f"{name} needs Flex ops ({', '.join(flex)}), which are no part of TensorFlow Lite. "
            "Convert it again without SELECT_TF_OPS."
        )


def _count_ops(root: Table) -> int:
    codes = [code.number(CODE_BUILTIN, "b") for code in root.tables(MODEL_CODES)]
    count = 0
    for graph in root.tables(MODEL_GRAPHS):
        tensors = graph.tables(GRAPH_TENSORS)
        for op in graph.tables(GRAPH_OPS):
            count += not (
                codes[op.number(OP_CODE, "I")] == DEQUANTIZE
                and tensors[op.integers(OP_INPUTS)[0]].number(TENSOR_TYPE, "b") == FLOAT16
            )
    return count


def _count_scales(root: Table) -> int:
    count = 0
    for graph in root.tables(MODEL_GRAPHS):
        for tensor in graph.tables(GRAPH_TENSORS):
            quantization = tensor.table(TENSOR_QUANTIZATION)
            if quantization:
                quantization.vector(QUANTIZATION_ZERO_POINTS, 8)
                count += quantization.vector(QUANTIZATION_SCALES, 4)[1]
    return count


def read_model(model: PathOrBytes) -> Model:
    source, content = _read(model)
    _check_format(source.name, content)
    try:
        root = Table(content, 0)
        _check_bounds(root, len(content))
        _check_custom_ops(source.name, root)
        if not root.tables(MODEL_GRAPHS):
            raise ModelError(f"{source.name} is damaged: it holds no graph.")
        return Model(source, content, _count_ops(root), _count_scales(root) > 0)
    except OutOfBounds:
        raise ModelError(
            f"{source.name} is truncated or damaged: it refers to data beyond its "
            f"{len(content)} bytes. Copy it again."
        ) from None
    except IndexError:
        raise ModelError(f"{source.name} is damaged: an op refers to nothing.") from None
