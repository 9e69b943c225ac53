"""The child's side of a trial."""

from __future__ import annotations

import importlib
import math
import os
import pickle
import resource
import signal
import time
from contextlib import suppress
from types import ModuleType
from typing import Any, Sequence

from tflite_gpu import _trial as trial
from tflite_gpu._compare import Output
from tflite_gpu._errors import ModelError, NoGpuError, one_line
from tflite_gpu._inputs import inputs_for, sample
from tflite_gpu._report import gpu_report
from tflite_gpu._setup import load_gpu, open_model

# The second run shows state that is carried over wrongly.
CHECKED_RUNS = 2


def _infer(interpreter: Any, inputs: Sequence[tuple[int, Any]], outputs: list[int]) -> list[Any]:
    for index, values in inputs:
        interpreter.set_tensor(index, values)
    interpreter.invoke()
    return [interpreter.get_tensor(index) for index in outputs]


def _zero_point(detail: dict[str, Any]) -> int | None:
    scale, zero_point = detail["quantization"]
    return int(zero_point) if scale else None


def _other_signatures(interpreter: Any) -> list[Output]:
    """One that cannot run gives no outputs, which is a mismatch only if the CPU's can."""
    outputs: list[Output] = []
    for key in interpreter.get_signature_list():
        with suppress(ValueError, RuntimeError):
            runner = interpreter.get_signature_runner(key)
            # Runtime 2.5 has signatures only for the main graph.
            if not getattr(runner, "_subgraph_index", 0):
                continue
            inputs = list(enumerate(sorted(runner.get_input_details().items())))
            runs = [
                runner(**{name: sample(detail, run, at) for at, (name, detail) in inputs})
                for run in range(CHECKED_RUNS)
            ]
            outputs += [
                Output(name, [run[name] for run in runs], _zero_point(detail), key)
                for name, detail in sorted(runner.get_output_details().items())
            ]
    return outputs


def _peak_memory_mb() -> float | None:
    # getrusage would count what the parent held before exec.
    with suppress(OSError), open("/proc/self/status", errors="replace") as status:
        for line in status:
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024 / 1e6
    return None


def _measure(runtime: ModuleType, job: trial.Job) -> trial.Outcome:
    started = time.perf_counter()
    delegate = load_gpu(runtime, job.setup)
    interpreter = open_model(runtime, job.source, job.setup, delegate)
    interpreter.allocate_tensors()
    details = interpreter.get_output_details()
    indices = [detail["index"] for detail in details]
    runs = [_infer(interpreter, inputs_for(interpreter, job.inputs, 0), indices)]
    startup = time.perf_counter() - started

    for run in range(1, CHECKED_RUNS):
        runs.append(_infer(interpreter, inputs_for(interpreter, job.inputs, run), indices))
    outputs = [
        Output(detail["name"], [run[at] for run in runs], _zero_point(detail))
        for at, detail in enumerate(details)
    ]
    op_names = [] if delegate else [op["op_name"] for op in interpreter._get_ops_details()]
    # Before the timing, whose number of runs differs from one device to the next.
    if job.all_signatures:
        outputs += _other_signatures(interpreter)

    inputs = inputs_for(interpreter, job.inputs, 0)
    latencies: list[float] = []
    deadline = time.perf_counter() + job.timed_seconds
    while len(latencies) < job.timed_runs and (not latencies or time.perf_counter() < deadline):
        before = time.perf_counter()
        _infer(interpreter, inputs, indices)
        latencies.append(1000 * (time.perf_counter() - before))

    report = gpu_report(runtime, delegate, job.setup.threads) if delegate else None
    if report and not report.gpu_ops:
        reasons = "; ".join(dict.fromkeys(f"{op.op}: {op.reason}" for op in report.cpu_ops))
        return trial.Outcome(trial.UNUSED, f"it takes none of the ops ({reasons})", report=report)
    return trial.Outcome(
        trial.OK,
        report=report,
        outputs=outputs,
        op_names=op_names,
        startup_ms=1000 * startup,
        latencies_ms=latencies,
        peak_memory_mb=_peak_memory_mb(),
    )


def _attempt(runtime: ModuleType, job: trial.Job) -> trial.Outcome:
    try:
        return _measure(runtime, job)
    except NoGpuError as error:
        return trial.Outcome(trial.UNAVAILABLE, error.brief, error.cures)
    except ModelError as error:
        return trial.Outcome(trial.BAD_MODEL, str(error))
    except (ValueError, RuntimeError, MemoryError) as error:
        return trial.Outcome(trial.FAILED, one_line(error))


def main(folder: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(os.path.join(folder, trial.JOB), "rb") as file:
        runtime, job = pickle.load(file)
    # Ends this process even if the parent is killed first.
    signal.alarm(min(math.ceil(job.seconds) + 5, 2**31 - 1))
    outcome = _attempt(importlib.import_module(runtime), job)
    with open(os.path.join(folder, trial.OUTCOME), "wb") as answer:
        pickle.dump(outcome, answer)
