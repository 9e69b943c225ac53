"""Runs one Case with the delegate, or with XNNPACK, and without, and compares."""

import numpy as np
from tflite_runtime.interpreter import load_delegate

import tflite_gpu

from .case import COARSE_TOLERANCE
from .cpu import infer, open_model

DECODERS = ("DEQUANTIZE", "DENSIFY")
# A driver may shut down with its last context, and starting it again is slow.
_keeping_the_driver_awake = []


def _difference(got, wanted, tolerance):
    """How far off `got` is, as a share of what is allowed."""
    if got.shape != wanted.shape:
        return np.inf
    finite = np.isfinite(wanted)
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
        return np.inf
    if not finite.any():
        return 0
    error = np.abs(got[finite].astype(float) - wanted[finite]).max()
    if wanted.dtype.kind == "f":
        allowed = tolerance * float(np.abs(wanted[finite]).max())
    else:
        allowed = 0 if wanted.dtype.kind == "b" else 1
    return 0 if error == 0 else error / allowed if allowed and np.isfinite(error) else np.inf


def _wholly_delegated(interpreter):
    """From the graph's wiring alone, so it needs no report and serves for upstream's too."""
    ops = interpreter._get_ops_details()
    nodes = [op for op in ops if op["op_name"] == "DELEGATE"]
    computed = {t for op in ops if op["op_name"] not in DECODERS for t in op["outputs"]}
    outputs = {item["index"] for item in interpreter.get_output_details()}
    return (
        len(nodes) == 1
        and outputs <= set(nodes[0]["outputs"])
        and not computed & set(nodes[0]["inputs"])
    )


def _results(interpreter, feeds):
    # The first run leaves other values behind, which the second must not show.
    infer(interpreter, [np.flip(values).copy() for values in feeds])
    return infer(interpreter, feeds)


def judge(case, job, progress):
    """`progress` is told each stage, so that a crash can be laid at the right door."""
    progress({"flavor": case.flavor, "description": case.description})
    reference = open_model(case.model)
    expected = _results(reference, case.feeds)
    on_gpu = job["options"].get("backend") != "xnnpack"
    ops = [op["op_name"] for op in reference._get_ops_details()]
    progress({"stage": "gpu" if on_gpu else "xnnpack", "ops": ops})
    delegate = load_delegate(job["plugin"], job["options"]) if on_gpu else None
    interpreter = (
        open_model(case.model, delegate) if on_gpu else open_model(case.model, None, "AUTO")
    )
    actual = _results(interpreter, case.feeds)
    if _wholly_delegated(interpreter):
        _keeping_the_driver_awake[:] = [interpreter]

    options = job["options"]
    fp16 = options.get("precision") == "fp16" or options.get("is_precision_loss_allowed") == 1
    tolerance = COARSE_TOLERANCE if fp16 else case.tolerance
    shares = [_difference(*pair, tolerance) for pair in zip(actual, expected, strict=True)]
    verdict = {
        "status": "ok" if max(shares) <= 1 else "wrong",
        "detail": f"errors as shares of the tolerance: {', '.join(f'{s:.3g}' for s in shares)}",
        "share": min(float(max(shares)), 1e9),
        "whole": _wholly_delegated(interpreter),
    }
    if on_gpu and not job["stock"]:
        report = tflite_gpu.delegate_report(delegate)
        verdict |= {"device": report["device"], "graphs": report["graphs"]}
    return verdict
