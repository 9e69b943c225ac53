"""The C API, called as C# does: by name, from the shared libraries."""

import pytest

from tests.delegate import models


def _null_delegate(h, model):
    import ctypes

    def call(name, *arguments, returns=ctypes.c_void_p):
        return h.c(h.c_library, "TfLite" + name, *arguments, returns=returns)

    def status(name, *arguments):
        return call(name, *arguments, returns=ctypes.c_int)

    loaded = call("ModelCreateFromFile", model.encode())
    sound = call("InterpreterCreate", loaded, None)
    statuses = [status("InterpreterModifyGraphWithDelegate", sound, None)]
    assert status("InterpreterAllocateTensors", sound) == status("InterpreterInvoke", sound) == 0

    options = call("InterpreterOptionsCreate")
    call("InterpreterOptionsAddDelegate", options, None)
    refused = call("InterpreterCreate", loaded, options)
    assert not refused
    statuses += [
        status("InterpreterAllocateTensors", refused),
        status("InterpreterInvoke", refused),
    ]
    statuses.append(status("InterpreterModifyGraphWithDelegate", refused, None))
    call("InterpreterDelete", refused)
    call("ExternalDelegateDelete", None)
    return statuses


def test_a_null_delegate_is_an_error(board):
    result = board.attempt(_null_delegate, model=models.one_conv())
    assert result.value == [2, 1, 1, 1]
    assert "Null delegate" in result.output


@pytest.mark.mesa
def test_stock_crashes_after_a_null_delegate(stock):
    assert stock.attempt(_null_delegate, model=models.one_conv()).crashed


def _through_the_v2_api(h, model):
    import ctypes

    def call(name, *arguments, returns=ctypes.c_void_p):
        return h.c(h.c_library, "TfLite" + name, *arguments, returns=returns)

    delegate = h.c(h.plugin, "TfLiteGpuDelegateV2Create", None)
    options = call("InterpreterOptionsCreate")
    call("InterpreterOptionsAddDelegate", options, delegate)
    interpreter = call("InterpreterCreate", call("ModelCreateFromFile", model.encode()), options)
    if not interpreter:
        return None
    report = ctypes.create_string_buffer(1 << 16)
    h.c(h.plugin, "tflite_gpu_delegate_report", delegate, report, ctypes.c_size_t(len(report)))
    h.c(h.plugin, "TfLiteGpuDelegateV2Delete", delegate)

    reference = h.open(model)
    expected = h.infer(reference)
    x = h.np.random.RandomState(0).uniform(-2, 2, (1, 4, 4, 4)).astype("float32")
    y = h.np.zeros_like(expected[0])
    call("InterpreterAllocateTensors", interpreter)
    tensor = call("InterpreterGetInputTensor", interpreter, 0)
    ctypes.memmove(call("TensorData", tensor), x.ctypes.data, x.nbytes)
    assert call("InterpreterInvoke", interpreter, returns=ctypes.c_int) == 0
    tensor = call("InterpreterGetOutputTensor", interpreter, 0)
    ctypes.memmove(y.ctypes.data, call("TensorData", tensor), y.nbytes)
    h.agree([y], expected)
    call("InterpreterDelete", interpreter)
    return report.value.decode()


def test_the_v2_api_takes_our_options_from_the_environment(board, backend):
    software = board.defaults.get("allow_software", 0)
    chosen = board.env(TFLITE_GPU_OPTIONS=f"backend = {backend}; allow_software={software};")
    report = chosen.run(_through_the_v2_api, model=models.one_conv())
    assert '"gpu_ops":1' in report
    assert f'"backend":"{backend}"' in report


@pytest.mark.mesa
def test_the_v2_api_says_why_there_is_no_gpu(board):
    result = board.attempt(_through_the_v2_api, model=models.one_conv())
    assert result.value is None
    assert "No usable GPU was found" in result.output
