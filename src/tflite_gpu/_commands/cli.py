"""Parses the arguments, and turns results and failures into text and exit statuses."""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
from typing import Any, Callable, Sequence

import numpy as np

from tflite_gpu._commands.bench import bench, thread_counts
from tflite_gpu._commands.doctor import doctor
from tflite_gpu._commands.result import BAD_INPUT, FORMAT_VERSION, Result
from tflite_gpu._commands.verify import verify
from tflite_gpu._errors import ModelError, one_line
from tflite_gpu._model import read_model
from tflite_gpu._setup import BACKENDS, PRECISIONS, InputKey, Setup, default_threads
from tflite_gpu._trial import Job

NPY_MARK = b"\x93NUMPY"
STATUSES = (
    "Exit status: 0, the GPU works and agrees with the CPU; 1, a back end is wrong, crashes or "
    "hangs; 2, bad input; 3, nothing ran on a GPU."
)


def _positive(convert: Callable[[str], float]) -> Callable[[str], Any]:
    def parse(text: str) -> float:
        try:
            if 0 < convert(text) < math.inf:
                return convert(text)
        except ValueError:
            pass
        kind = "a whole number" if convert is int else "a number"
        raise argparse.ArgumentTypeError(f"'{text}' is not {kind} above 0")

    return parse


def _counts(text: str) -> tuple[int, ...]:
    return tuple(_positive(int)(part) for part in text.replace("x", ",").split(","))


def _named(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return (name, value) if equals and not os.path.exists(text) else ("", text)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = _named(text)
    return name, _counts(sizes)


def _key(name: str, position: int) -> InputKey:
    return int(name) if name.isdecimal() else name or position


def _load_array(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            if file.read(len(NPY_MARK)) != NPY_MARK:
                raise ValueError("numpy.save did not write it.")
            file.seek(0)
            return np.load(file, allow_pickle=False)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (ValueError, EOFError) as error:
        raise ModelError(f"{path} is not a sound .npy file: {one_line(error)}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tflite-gpu", description="Does the GPU work, is it right, is it faster?", epilog=STATUSES
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> Callable[..., object]:
        add = commands.add_parser(
            name, help=summary, description=summary, epilog=STATUSES
        ).add_argument
        add("--json", action="store_true", help="print JSON")
        add("--allow-software", action="store_true", help="accept llvmpipe and its like as a GPU")
        add("--timeout", type=_positive(float), default=300, help="seconds for each trial (300)")
        if name != "doctor":
            add("model", help="a .tflite file")
            add("--backend", choices=BACKENDS, help="only this one")
            each = {"action": "append", "default": []}
            many: Callable[..., object] = add
            many("--input", type=_named, metavar="[NAME=]FILE.npy", help="default: random", **each)
            many("--input-shape", type=_shape, metavar="[NAME=]1,H,W,C", help="resize", **each)
        return add

    command("doctor", "Examine the board and its drivers, and try each back end.")
    add = command("verify", "Compare the GPU's outputs with the CPU's.")
    add("--precision", choices=PRECISIONS, default="fp32")
    add("--tolerance", type=_positive(float), help="the error that passes, of the largest value")
    add = command("bench", "Time the CPU and each back end, and recommend one.")
    add("--threads", type=_counts, metavar="1,2,4", help="the CPU thread counts to try")
    add("--runs", type=_positive(int), default=100, help="the most timed runs of each row (100)")
    add("--seconds", type=_positive(float), default=5, help="the longest timing of each row (5)")
    return parser


def _run(options: argparse.Namespace) -> Result:
    if options.command == "doctor":
        return doctor(options.allow_software, options.timeout)
    model = read_model(options.model)
    shapes = tuple((_key(name, at), shape) for at, (name, shape) in enumerate(options.input_shape))
    inputs = [(_key(name, at), _load_array(path)) for at, (name, path) in enumerate(options.input)]
    setup = Setup(threads=default_threads(), shapes=shapes, allow_software=options.allow_software)
    backends = (options.backend,) if options.backend else BACKENDS
    if options.command == "verify":
        job = Job(model.source, setup, options.timeout, inputs).on(precision=options.precision)
        return verify(model, job, backends, options.tolerance)
    limit = options.timeout + options.seconds
    job = Job(model.source, setup, limit, inputs, options.runs, options.seconds)
    return bench(model, job, backends, options.threads or thread_counts())


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        result = _run(options)
    except KeyboardInterrupt:
        return 130
    except (ModelError, ImportError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        result = Result(BAD_INPUT, {"error": one_line(error)}, [])
    if options.json:
        head = {"version": FORMAT_VERSION, "command": options.command, "exit_code": result.code}
        print(json.dumps({**head, **result.data, "text": list(result.lines)}, indent=2))
    elif result.lines:
        encoding = sys.stdout.encoding or "ascii"
        print("\n".join(result.lines).encode(encoding, "backslashreplace").decode(encoding))
    return result.code
