"""One way to run a model, and the runtime's interpreter for it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Mapping, Sequence, Tuple, Union

from tflite_gpu._errors import ModelError, NoGpuError, one_line
from tflite_gpu._model import Source
from tflite_gpu._plugin import plugin_path

BACKENDS = ("cl", "gl")
PRECISIONS = ("fp32", "fp16")
NAMES = {"cpu": "CPU", "cl": "OpenCL", "gl": "OpenGL ES"}

InputKey = Union[str, int]
Shapes = Tuple[Tuple[InputKey, Tuple[int, ...]], ...]
GivenShapes = Union[Mapping[str, Sequence[int]], Mapping[int, Sequence[int]], Sequence[Any]]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def default_threads() -> int:
    """Past four, a board's further cores are mostly its slow ones."""
    return min(cores(), 4)


@dataclass(frozen=True)
class Setup:
    # "cpu", "cl", "gl", or "auto" for the first GPU that the plugin finds.
    backend: str = "cpu"
    precision: str = "fp32"
    threads: int = 1
    shapes: Shapes = ()
    cache_dir: str | None = None
    allow_software: bool = False


def parse_shapes(given: GivenShapes | None) -> Shapes:
    try:
        items = given.items() if isinstance(given, Mapping) else enumerate(given or ())
        shapes = tuple((key, tuple(size.__index__() for size in shape)) for key, shape in items)
        if all(isinstance(key, (str, int)) and min(shape, default=1) > 0 for key, shape in shapes):
            return shapes
    except (TypeError, AttributeError, ValueError):
        pass
    raise ValueError(
        "input_shapes must be a list of shapes, or a mapping from an input's name or position to "
        f"its shape, such as [[1, 224, 224, 3]]; every size is 1 or more. It is {given!r}."
    )


def input_position(interpreter: Any, key: InputKey) -> int:
    """`key` is an input's position, its tensor's name, or its name in the only signature."""
    details = interpreter.get_input_details()
    names = [item["name"] for item in details]
    if isinstance(key, int) and 0 <= key < len(names):
        return key
    if key in names:
        return names.index(key)
    signatures = list(interpreter._get_full_signature_list().values())
    if len(signatures) == 1 and key in signatures[0]["inputs"]:
        return [item["index"] for item in details].index(signatures[0]["inputs"][key])
    listed = ", ".join(f"{position} ({name})" for position, name in enumerate(names))
    raise ModelError(f"The model has no input {key!r}. Its inputs are: {listed or 'none'}.")


def load_gpu(runtime: ModuleType, setup: Setup) -> Any:
    """The delegate, or None for the CPU."""
    if setup.backend == "cpu":
        return None
    options = {
        "backend": setup.backend,
        "precision": setup.precision,
        "allow_software": str(int(setup.allow_software)),
    }
    if setup.cache_dir is not None:
        options["cache_dir"] = setup.cache_dir
    try:
        return runtime.Delegate(plugin_path(), options)
    except ValueError as error:
        raise NoGpuError(str(error)) from None
    except OSError as error:
        raise NoGpuError(f"The plugin cannot be loaded: {error}. Run: tflite-gpu doctor") from None


def open_model(runtime: ModuleType, source: Source, setup: Setup, delegate: Any) -> Any:
    """The runtime's interpreter, resized and then delegated, but not yet allocated."""
    try:
        interpreter = runtime.Interpreter(
            model_path=source.path, model_content=source.content, num_threads=setup.threads
        )
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"{source.name} is refused by the runtime: {one_line(error)}") from None
    for key, shape in setup.shapes:
        position = input_position(interpreter, key)
        interpreter.resize_tensor_input(interpreter.get_input_details()[position]["index"], shape)
    if delegate is not None:
        # The constructor would do the same, but before any resize.
        interpreter._delegates = [delegate]
        try:
            interpreter._interpreter.ModifyGraphWithDelegate(
                delegate._get_native_delegate_pointer()
            )
        except (ValueError, RuntimeError) as error:
            why = str(error).strip() or (
                "it gives no reason, as Google's does for a model with dynamic tensors. "
                "The tflite_runtime wheel that was built with tflite_gpu takes those."
            )
            raise NoGpuError(f"The runtime did not apply the GPU delegate: {why}") from None
    return interpreter
