"""A model as typed values: graphs of tensors and ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Shape = tuple[int, ...]
OptionValue = int | float | bool | Sequence[int]


@dataclass(frozen=True)
class Quantization:
    """Several scales are one for each position along `axis`."""

    scale: float | Sequence[float]
    zero_point: int = 0
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    name: str
    shape: Shape
    dtype: np.dtype[np.generic]
    data: NDArray[np.generic] | None = None
    quantization: Quantization | None = None
    # Keeps its value from one run to the next, as an LSTM's state does.
    variable: bool = False


@dataclass(frozen=True)
class Options:
    """A table of TensorFlow Lite's schema, such as Conv2DOptions, with fields such as StrideW."""

    table: str
    fields: Mapping[str, OptionValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Custom:
    """An op that is not built in, with its options in whatever form its kernel reads."""

    name: str
    options: bytes = b""


@dataclass(frozen=True)
class Op:
    """`code` is a builtin's name, such as CONV_2D, a bare op code, or a custom op."""

    code: str | int | Custom
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Options | None = None
    version: int = 1


@dataclass
class Graph:
    """With a `signature`, its inputs and outputs can be reached by name."""

    signature: str = ""
    tensors: list[Tensor] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        name: str = "",
        quantization: Quantization | None = None,
        data: NDArray[np.generic] | None = None,
        variable: bool = False,
    ) -> Tensor:
        index = len(self.tensors)
        name = name or f"t{index}"
        made = Tensor(index, name, tuple(shape), np.dtype(dtype), data, quantization, variable)
        self.tensors.append(made)
        return made

    def input(
        self,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        name: str = "",
        quantization: Quantization | None = None,
    ) -> Tensor:
        self.inputs.append(self.tensor(shape, dtype, name, quantization))
        return self.inputs[-1]

    def constant(
        self,
        values: ArrayLike,
        dtype: DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> Tensor:
        data = np.asarray(values, dtype)
        return self.tensor(data.shape, data.dtype, quantization=quantization, data=data)

    def op(
        self,
        code: str | int | Custom,
        inputs: Sequence[Tensor | None],
        shape: Sequence[int] | None = None,
        options: Options | None = None,
        *,
        dtype: DTypeLike | None = None,
        name: str = "",
        quantization: Quantization | None = None,
        version: int = 1,
    ) -> Tensor:
        """Adds an op with one output, by default of the first input's shape and type."""
        first = next(tensor for tensor in inputs if tensor)
        output = self.tensor(
            first.shape if shape is None else shape,
            first.dtype if dtype is None else dtype,
            name,
            quantization,
        )
        self.ops.append(Op(code, inputs, [output], options, version))
        return output

    def finish(self, *outputs: Tensor) -> Graph:
        self.outputs = list(outputs)
        return self
