"""The values that a trial feeds to a model."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from tflite_gpu._errors import ModelError
from tflite_gpu._setup import InputKey, input_position


def sample(detail: dict[str, Any], run: int, position: int) -> Any:
    """The same values in every process. Floats are positive in run 0, and of either sign later."""
    random = np.random.RandomState([run, position])
    shape, dtype = tuple(detail["shape"]), np.dtype(detail["dtype"])
    if dtype.kind in "SUO":
        return np.full(shape, b"a")
    if dtype.kind in "fc":
        return np.asarray(random.uniform(-1 if run else 0, 1, shape), dtype)
    if dtype.kind in "iu" and (dtype.itemsize == 1 or detail["quantization"][0]):
        limits = np.iinfo(dtype)
        return np.asarray(random.randint(limits.min, limits.max + 1, shape), dtype)
    # Other whole numbers are mostly indices, for which small values are safe.
    return np.asarray(random.randint(0, 2, shape), dtype)


def _fitted(values: Any, detail: dict[str, Any]) -> Any:
    name, dtype, shape = detail["name"], np.dtype(detail["dtype"]), list(detail["shape"].tolist())
    if list(values.shape) != shape:
        raise ModelError(
            f"The input '{name}' has the shape {shape}, and its file {list(values.shape)}. "
            "--input-shape resizes the model."
        )
    kinds = values.dtype.kind + dtype.kind
    if kinds[0] in "SU" and kinds[1] in "SU":
        return values
    if kinds[0] in "biuf":
        converted = values.astype(dtype)
        if dtype.kind == "f" or np.array_equal(converted, values):
            return converted
    if values.dtype != dtype:
        raise ModelError(f"The input '{name}' takes {dtype}, and its file holds {values.dtype}.")
    return values


def inputs_for(
    interpreter: Any, given: Sequence[tuple[InputKey, Any]], run: int
) -> list[tuple[int, Any]]:
    """Each input's tensor index and values. Those not `given` get samples."""
    chosen = {input_position(interpreter, key): values for key, values in given}
    return [
        (item["index"], _fitted(chosen[at], item) if at in chosen else sample(item, run, at))
        for at, item in enumerate(interpreter.get_input_details())
    ]
