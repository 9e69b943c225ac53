"""Custom ops that the GPU knows, for which an application brings the CPU kernels."""

import struct

import numpy as np

from tflite_forge.models.graph import Custom, Graph, Op

# TfLitePoolParams: VALID, a stride and a window of 2 by 2, and no activation.
WINDOW = struct.pack("<10i", 2, 2, 2, 2, 2, 0, 0, 0, 0, 0)
IMAGE, POOLED = (1, 4, 6, 5), (1, 2, 3, 5)


def scenario(h, model, feeds, expected, backend):
    import ctypes

    np = h.np

    def call(name, *arguments, returns=ctypes.c_void_p):
        return h.c(h.c_library, "TfLite" + name, *arguments, returns=returns)

    def succeed(name, *arguments):
        assert call(name, *arguments, returns=ctypes.c_int) == 0, name

    def memory(array):
        return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)

    options, delegate = call("InterpreterOptionsCreate"), h.delegate(backend=backend, strict=1)
    no_kernel = ctypes.create_string_buffer(256)
    names = [b"MaxPoolingWithArgmax2D", b"MaxUnpooling2D", b"Resampler"]
    for name in names:
        call("InterpreterOptionsAddCustomOp", options, name, no_kernel, 1, 1)
    pointer = ctypes.c_void_p(delegate._get_native_delegate_pointer())
    call("InterpreterOptionsAddDelegate", options, pointer)
    interpreter = call("InterpreterCreate", call("ModelCreateFromFile", model.encode()), options)
    succeed("InterpreterAllocateTensors", interpreter)
    for index, values in enumerate(np.float32(values) for values in feeds):
        tensor = call("InterpreterGetInputTensor", interpreter, index)
        succeed("TensorCopyFromBuffer", tensor, *memory(values))
    succeed("InterpreterInvoke", interpreter)
    expected = [np.float32(values) for values in expected]
    actual = [np.zeros(values.shape, "float32") for values in expected]
    for index, values in enumerate(actual):
        tensor = call("InterpreterGetOutputTensor", interpreter, index)
        succeed("TensorCopyToBuffer", tensor, *memory(values))
    h.agree(actual, expected)
    return h.report(delegate)["graphs"][0]["gpu_ops"]


def assert_gives(board, backend, graph, feeds, expected):
    arrays = {"feeds": [a.tolist() for a in feeds], "expected": [a.tolist() for a in expected]}
    assert board.run(scenario, model=graph, backend=backend, **arrays) == len(graph.ops)


def test_pooling_with_places_and_back(board, backend):
    graph = Graph()
    pooled = [graph.tensor(POOLED), graph.tensor(POOLED)]
    graph.ops.append(Op(Custom("MaxPoolingWithArgmax2D", WINDOW), [graph.input(IMAGE)], pooled))
    graph.finish(*pooled, graph.op(Custom("MaxUnpooling2D", WINDOW), pooled, IMAGE))

    image = np.random.default_rng(0).uniform(-2, 2, IMAGE)
    windows = image.reshape(2, 2, 3, 2, 5).transpose(0, 2, 4, 1, 3).reshape(*POOLED, 4)
    peaks = np.where(image == windows.max(-1).repeat(2, 1).repeat(2, 2), image, 0)
    assert_gives(board, backend, graph, [image], [windows.max(-1), windows.argmax(-1), peaks])


def test_resampler(board, backend):
    graph = Graph()
    inputs = [graph.input(IMAGE), graph.input((1, 2, 3, 2))]
    graph.finish(graph.op(Custom("Resampler"), inputs, POOLED))

    random = np.random.default_rng(0)
    image, points = random.uniform(-2, 2, IMAGE), random.uniform(-1.5, 5, (1, 2, 3, 2))
    across, down = (
        np.maximum(0, 1 - abs(points[..., [k]] - np.arange(size))) for k, size in enumerate((6, 4))
    )
    expected = np.einsum("bpqy,bpqx,byxc->bpqc", down, across, image)
    assert_gives(board, backend, graph, [image, points], [expected])
