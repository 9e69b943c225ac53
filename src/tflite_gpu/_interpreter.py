"""An interpreter that picks its device."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from typing import Any, Sequence

from tflite_gpu._choice import Choice, choose
from tflite_gpu._errors import NoGpuError
from tflite_gpu._model import Model, PathOrBytes, read_model
from tflite_gpu._plugin import delegate_report
from tflite_gpu._report import PassedOver, Report, gpu_report
from tflite_gpu._runtime import describe, interpreter_module
from tflite_gpu._setup import (
    BACKENDS,
    NAMES,
    PRECISIONS,
    GivenShapes,
    Setup,
    default_threads,
    load_gpu,
    open_model,
    parse_shapes,
)


def _require_one_of(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; it is {value!r}.")


class Interpreter:
    """Has every method of the runtime's own Interpreter, and `report`.

    device: "auto" takes the fastest of the CPU and the GPU back ends that agree with it, and
        remembers the choice. "gpu" raises NoGpuError if there is none. "cpu" starts no driver.
    backend: "cl" or "gl" leaves out the other.
    precision: "fp32" or "fp16", on the GPU.
    input_shapes: a shape for each input, or a mapping from names or positions to shapes.
    num_threads: for the CPU; by default one for each core, up to four.
    cache_dir: for compiled kernels and choices; "" keeps none.
    allow_software: accepts a GPU that is only a program on the CPU, such as llvmpipe.
    probe_seconds: the most time that "auto" may spend on trials.
    model_path, model_content: upstream's names for `model`.

    Raises ModelError for a file that cannot run.
    """

    def __init__(
        self,
        model: PathOrBytes | None = None,
        device: str = "auto",
        *,
        backend: str = "auto",
        precision: str = "fp32",
        input_shapes: GivenShapes | None = None,
        num_threads: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        allow_software: bool = False,
        probe_seconds: float = 60,
        model_path: PathOrBytes | None = None,
        model_content: PathOrBytes | None = None,
    ) -> None:
        given = [item for item in (model, model_path, model_content) if item is not None]
        if len(given) != 1:
            raise TypeError("Give one model, as a path or as bytes.")
        _require_one_of("device", device, ("auto", "gpu", "cpu"))
        _require_one_of("backend", backend, ("auto", *BACKENDS))
        _require_one_of("precision", precision, PRECISIONS)
        threads = default_threads() if num_threads is None else num_threads
        if not isinstance(threads, int) or threads < 1:
            raise ValueError(f"num_threads must be a whole number from 1; it is {threads!r}.")
        if not isinstance(probe_seconds, (int, float)) or not 0 < probe_seconds < math.inf:
            raise ValueError(f"probe_seconds must be a number above 0; it is {probe_seconds!r}.")
        folder = None if cache_dir is None else os.fspath(cache_dir)
        shapes = parse_shapes(input_shapes)
        setup = Setup(backend, precision, threads, shapes, folder, bool(allow_software))

        self._runtime = interpreter_module()
        loaded = read_model(given[0])
        self._threads, self._total_ops = threads, loaded.total_ops
        self._choice: Choice | None = None
        self._setbacks: list[PassedOver] = []
        if device == "auto":
            self._open_best(loaded, setup, probe_seconds)
        else:
            self._open(loaded, setup if device == "gpu" else replace(setup, backend="cpu"))

    def _open(self, model: Model, setup: Setup) -> None:
        self._delegate = load_gpu(self._runtime, setup)
        self._inner = open_model(self._runtime, model.source, setup, self._delegate)

    def _driver_has_changed(self, choice: Choice, setup: Setup) -> bool:
        """Catches a change that the system's files do not show."""
        best = choice.best
        if not choice.remembered or best.backend == "cpu":
            return False
        delegate = load_gpu(self._runtime, replace(setup, backend=best.backend))
        device = delegate_report(delegate)["device"]
        return (device["name"], device["driver"]) != (best.gpu, best.driver)

    def _open_best(self, model: Model, setup: Setup, seconds: float) -> None:
        self._choice = choose(model, setup, seconds)
        try:
            if self._driver_has_changed(self._choice, setup):
                self._choice = choose(model, setup, seconds, afresh=True)
            self._open(model, replace(setup, backend=self._choice.best.backend))
        except NoGpuError as error:
            self._setbacks.append(PassedOver(NAMES[self._choice.best.backend], error.brief))
            self._open(model, replace(setup, backend="cpu"))

    @property
    def report(self) -> Report:
        """As things stand now: a resize builds the GPU's part again."""
        if self._delegate is None:
            report = Report("cpu", "cpu", describe(self._runtime), self._threads, self._total_ops)
        else:
            report = gpu_report(self._runtime, self._delegate, self._threads, self._total_ops)
        if self._choice is None:
            return report
        return replace(
            report,
            choice="remembered" if self._choice.remembered else "measured",
            candidates=self._choice.candidates,
            passed_over=[*self._setbacks, *self._choice.passed_over, *report.passed_over],
        )

    def __getattr__(self, name: str) -> Any:
        if name == "_inner":
            raise AttributeError(name)
        return getattr(self._inner, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._inner)})
