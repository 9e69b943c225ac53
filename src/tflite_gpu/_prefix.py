"""Cuts a model short after one op, so that the values at that point become its outputs."""

from __future__ import annotations

import struct

from tflite_gpu._flatbuffer import Table
from tflite_gpu._model import (
    GRAPH_INPUTS,
    GRAPH_OPS,
    GRAPH_OUTPUTS,
    GRAPH_TENSORS,
    MODEL_GRAPHS,
    OP_INPUTS,
    OP_OUTPUTS,
    TENSOR_NAME,
)


class Prefixes:
    """`steps` are the main graph's ops that depend on an input: the places to cut."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._graph = Table(content, 0).tables(MODEL_GRAPHS)[0]
        self._ops = self._graph.tables(GRAPH_OPS)
        varying = set(self._graph.integers(GRAPH_INPUTS))
        self.steps: list[int] = []
        for index, op in enumerate(self._ops):
            if varying.intersection(op.integers(OP_INPUTS)):
                varying.update(op.integers(OP_OUTPUTS))
                self.steps.append(index)

    def output_name(self, op: int) -> str:
        made = self._ops[op].integers(OP_OUTPUTS)
        return self._graph.tables(GRAPH_TENSORS)[made[0]].text(TENSOR_NAME) if made else ""

    def _still_needed(self, last: int) -> list[int]:
        needed = set(self._graph.integers(GRAPH_OUTPUTS))
        for op in self._ops[last + 1 :]:
            needed.update(op.integers(OP_INPUTS))
        made = (t for i in self.steps if i <= last for t in self._ops[i].integers(OP_OUTPUTS))
        return [tensor for tensor in made if tensor in needed]

    def _ops_for(self, outputs: list[int], last: int) -> list[Table]:
        """Leaves out those that prepare weights for later ops. One with no output sets state."""
        needed, kept = set(outputs), []
        for op in reversed(self._ops[: last + 1]):
            made = op.integers(OP_OUTPUTS)
            if not made or needed.intersection(made):
                needed.update(op.integers(OP_INPUTS))
                kept.append(op)
        return kept[::-1]

    def through(self, last: int) -> bytes:
        """The model up to op `last`. Its outputs are all that the rest of the model would read."""
        outputs = self._still_needed(last)
        ops = self._ops_for(outputs, last)
        data = bytearray(self._content)
        # Offsets only point forward, so the ops are listed in place and the outputs at the end.
        start = self._graph.vector(GRAPH_OPS, 4)[0]
        offsets = [op.start - (start + 4 * place) for place, op in enumerate(ops)]
        struct.pack_into(f"<{len(ops) + 1}I", data, start - 4, len(ops), *offsets)
        data += bytes(-len(data) % 4)
        pointer = self._graph.place(GRAPH_OUTPUTS)
        struct.pack_into("<I", data, pointer, len(data) - pointer)
        return bytes(data) + struct.pack(f"<{len(outputs) + 1}i", len(outputs), *outputs)
