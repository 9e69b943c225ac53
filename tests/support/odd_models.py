"""Models with parts that tflite_forge.models does not write: custom ops and state."""

import flatbuffers
import numpy as np
import tflite


class _Builder(flatbuffers.Builder):
    def table(self, kind, **fields):
        getattr(tflite, f"{kind}Start")(self)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(self, value)
        return getattr(tflite, f"{kind}End")(self)

    def tables(self, offsets):
        self.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.PrependUOffsetTRelative(offset)
        return self.EndVector()

    def numbers(self, *values):
        return self.CreateNumpyVector(np.array(values, np.int32))

    def tensor(self, *shape, **fields):
        name = self.CreateString("t")
        return self.table("Tensor", Shape=self.numbers(*shape), Name=name, **fields)

    def op(self, code, inputs, output, **fields):
        ends = {"Inputs": self.numbers(*inputs), "Outputs": self.numbers(output)}
        return self.table("Operator", OpcodeIndex=code, **ends, **fields)

    def code(self, name, **fields):
        number = getattr(tflite.BuiltinOperator, name)
        return self.table(
            "OperatorCode", DeprecatedBuiltinCode=number, BuiltinCode=number, **fields
        )

    def model(self, codes, tensors, ops, constants=()):
        """Its input is the first tensor, and its output the last."""
        buffers = [self.table("Buffer")]
        for values in constants:
            self.Prep(16, 4 * values.size)
            data = self.CreateByteVector(values.astype(np.float32).tobytes())
            buffers.append(self.table("Buffer", Data=data))
        graph = self.table(
            "SubGraph",
            Tensors=self.tables(tensors),
            Inputs=self.numbers(0),
            Outputs=self.numbers(len(tensors) - 1),
            Operators=self.tables(ops),
        )
        parts = {"OperatorCodes": codes, "Subgraphs": [graph], "Buffers": buffers}
        root = self.table("Model", Version=3, **{k: self.tables(v) for k, v in parts.items()})
        self.Finish(root, file_identifier=b"TFL3")
        return bytes(self.Output())


def custom_op(name):
    b = _Builder()
    code = b.code("CUSTOM", CustomCode=b.CreateString(name))
    return b.model([code], [b.tensor(1, 4), b.tensor(1, 4)], [b.op(0, [0], 1)])


def running_sum():
    """The sum of tanh(x) over every call so far, kept as the state of an RNN op."""
    b = _Builder()
    tensors = [b.tensor(1, 4), b.tensor(1, 4), b.tensor(4, 4, Buffer=1), b.tensor(4, Buffer=2)]
    tensors += [b.tensor(1, 4, IsVariable=True), b.tensor(1, 4)]
    options = {
        "BuiltinOptionsType": tflite.BuiltinOptions.RNNOptions,
        "BuiltinOptions": b.table("RNNOptions"),
    }
    ops = [b.op(0, [0], 1), b.op(1, [1, 2, 2, 3, 4], 5, **options)]
    return b.model([b.code("TANH"), b.code("RNN")], tensors, ops, [np.eye(4), np.zeros(4)])
