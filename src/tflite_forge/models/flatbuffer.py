"""Writes graphs in TensorFlow Lite's file format."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from itertools import accumulate

import flatbuffers
import numpy as np
import tflite
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tflite_forge.models.graph import Custom, Graph, Op, Options, Tensor

# Op codes from here up do not fit the schema's original one-byte field.
FIRST_LONG_CODE = 127
# By NumPy's kind of type. A tensor of objects stands for a handle to a variable.
ODD_TYPES = {"S": "STRING", "O": "RESOURCE"}


def _bytes_of(data: NDArray[np.generic]) -> bytes:
    if data.dtype.kind != "S":
        return data.tobytes()
    # A count, the offset of each string and of the end, then the strings.
    strings: list[bytes] = data.ravel().tolist()
    offsets = accumulate(map(len, strings), initial=4 * (len(strings) + 2))
    return struct.pack(f"<{len(strings) + 2}i", len(strings), *offsets) + b"".join(strings)


class _Writer:
    def __init__(self) -> None:
        self.out = flatbuffers.Builder()
        self.buffers = [self.table("Buffer")]
        self.codes: list[tuple[int, int, str]] = []

    def table(self, kind: str, **fields: float | None) -> int:
        getattr(tflite, f"{kind}Start")(self.out)
        for name, value in fields.items():
            if value is not None:
                getattr(tflite, f"{kind}Add{name}")(self.out, value)
        return int(getattr(tflite, f"{kind}End")(self.out))

    def numbers(self, values: ArrayLike, dtype: DTypeLike = np.int32) -> int:
        return int(self.out.CreateNumpyVector(np.asarray(values, dtype)))

    def indices(self, tensors: Sequence[Tensor | None]) -> int:
        return self.numbers([tensor.index if tensor else -1 for tensor in tensors])

    def tables(self, offsets: Sequence[int]) -> int:
        self.out.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.out.PrependUOffsetTRelative(offset)
        return int(self.out.EndVector())

    def tensor(self, tensor: Tensor) -> int:
        buffer = quantization = None
        if tensor.data is not None:
            content = _bytes_of(tensor.data)
            self.out.Prep(16, len(content))
            self.buffers.append(self.table("Buffer", Data=self.out.CreateByteVector(content)))
            buffer = len(self.buffers) - 1
        if tensor.quantization:
            scales = np.atleast_1d(tensor.quantization.scale)
            quantization = self.table(
                "QuantizationParameters",
                Scale=self.numbers(scales, np.float32),
                ZeroPoint=self.numbers([tensor.quantization.zero_point] * len(scales), np.int64),
                QuantizedDimension=tensor.quantization.axis,
            )
        type_name = ODD_TYPES.get(tensor.dtype.kind, tensor.dtype.name.upper())
        return self.table(
            "Tensor",
            Shape=self.numbers(tensor.shape),
            Type=getattr(tflite.TensorType, type_name),
            Buffer=buffer,
            Name=self.out.CreateString(tensor.name),
            Quantization=quantization,
            IsVariable=tensor.variable,
        )

    def options(self, options: Options) -> int:
        fields = {
            name: self.numbers(value) if isinstance(value, Sequence) else value
            for name, value in options.fields.items()
        }
        return self.table(options.table, **fields)

    def op(self, op: Op) -> int:
        custom = op.code if isinstance(op.code, Custom) else None
        name = "CUSTOM" if isinstance(op.code, Custom) else op.code
        number = name if isinstance(name, int) else getattr(tflite.BuiltinOperator, name)
        code = (number, op.version, custom.name if custom else "")
        if code not in self.codes:
            self.codes.append(code)
        options = op.options
        return self.table(
            "Operator",
            OpcodeIndex=self.codes.index(code),
            Inputs=self.indices(op.inputs),
            Outputs=self.indices(op.outputs),
            BuiltinOptionsType=getattr(tflite.BuiltinOptions, options.table) if options else None,
            BuiltinOptions=self.options(options) if options else None,
            CustomOptions=self.out.CreateByteVector(custom.options) if custom else None,
        )

    def graph(self, graph: Graph) -> int:
        return self.table(
            "SubGraph",
            Tensors=self.tables([self.tensor(tensor) for tensor in graph.tensors]),
            Inputs=self.indices(graph.inputs),
            Outputs=self.indices(graph.outputs),
            Operators=self.tables([self.op(op) for op in graph.ops]),
        )

    def signature(self, index: int, graph: Graph) -> int:
        def by_name(tensors: Sequence[Tensor]) -> int:
            return self.tables(
                [
                    self.table("TensorMap", Name=self.out.CreateString(t.name), TensorIndex=t.index)
                    for t in tensors
                ]
            )

        return self.table(
            "SignatureDef",
            Inputs=by_name(graph.inputs),
            Outputs=by_name(graph.outputs),
            SignatureKey=self.out.CreateString(graph.signature),
            SubgraphIndex=index,
        )

    def code(self, number: int, version: int, custom_name: str) -> int:
        return self.table(
            "OperatorCode",
            DeprecatedBuiltinCode=min(number, FIRST_LONG_CODE),
            BuiltinCode=number,
            Version=version,
            CustomCode=self.out.CreateString(custom_name) if custom_name else None,
        )


def serialize(*graphs: Graph) -> bytes:
    """A .tflite file. The first graph is the main one."""
    writer = _Writer()
    subgraphs = writer.tables([writer.graph(graph) for graph in graphs])
    signatures = [writer.signature(i, graph) for i, graph in enumerate(graphs) if graph.signature]
    model = writer.table(
        "Model",
        Version=3,
        OperatorCodes=writer.tables([writer.code(*code) for code in writer.codes]),
        Subgraphs=subgraphs,
        Buffers=writer.tables(writer.buffers),
        SignatureDefs=writer.tables(signatures),
    )
    writer.out.Finish(model, file_identifier=b"TFL3")
    return bytes(writer.out.Output())
