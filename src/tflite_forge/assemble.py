"""Makes the files of a package: wheels, libraries, the SDK and licences."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from tflite_forge import archives, sources
from tflite_forge.cache import digest
from tflite_forge.compiler import BENCHMARK, C_LIBRARY, EXTENSION, PLUGIN, Compiled
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.networks import small_convnet
from tflite_forge.plan import Plan
from tflite_forge.sdk import write_sdk
from tflite_forge.wheels import Wheel, write_wheel
from tflite_forge.workshop import Workshop

# The oldest that the extension is built for; Python 3.7 goes up to NumPy 1.21.
NUMPY = "numpy>=1.19"

RUNTIME_MODULES = (
    "tensorflow/lite/python/interpreter.py",
    "tensorflow/lite/python/metrics/metrics_interface.py",
    "tensorflow/lite/python/metrics/metrics_portable.py",
)


def _licenses(workshop: Workshop, plan: Plan) -> dict[str, bytes]:
    texts = {}
    for item in plan.inputs_for("compile"):
        if item.licenses:
            contents = sources.read_patched(workshop, plan, item.name, item.licenses)
            for name, content in zip(item.licenses, contents, strict=True):
                texts[f"{item.folder}/{PurePosixPath(name).name}"] = content
    return texts


def _runtime_files(workshop: Workshop, plan: Plan, compiled: Compiled) -> dict[str, bytes]:
    modules = sources.read_patched(workshop, plan, "tensorflow", RUNTIME_MODULES)
    files = {PurePosixPath(n).name: data for n, data in zip(RUNTIME_MODULES, modules, strict=True)}
    files["__init__.py"] = (
        f"__version__ = {plan.runtime_version!r}\n"
        f"__git_version__ = {'v' + plan.recipe.tensorflow!r}\n"
    ).encode()
    files[EXTENSION] = (compiled.folder / EXTENSION).read_bytes()
    return {f"tflite_runtime/{name}": data for name, data in files.items()}


def assemble(
    workshop: Workshop,
    plan: Plan,
    compiled: Compiled,
    gpu_package: Mapping[str, bytes],
    board_files: Mapping[str, bytes],
    folder: Path,
) -> None:
    """`gpu_package` and `board_files` are the project's own, by their relative names."""
    licenses = _licenses(workshop, plan)
    licenses["gcc-runtime/NOTICE"] = board_files["gcc-runtime-notice.txt"]
    binaries = {n: (compiled.folder / n).read_bytes() for n in (PLUGIN, C_LIBRARY, BENCHMARK)}
    gpu_files = {**gpu_package, "data/tiny.tflite": serialize(small_convnet())}
    gpu_files["data/build-id"] = digest(compiled.key, gpu_files).encode()
    gpu_files[PLUGIN] = binaries[PLUGIN]
    runtime = Wheel(
        name="tflite_runtime",
        version=plan.runtime_version,
        summary="TensorFlow Lite's Python interpreter, built by tflite-forge",
        python_tag="cp37",
        abi_tag="abi3",
        requires=(NUMPY,),
        files=_runtime_files(workshop, plan, compiled),
        licenses=licenses,
    )
    gpu = Wheel(
        name="tflite_gpu",
        version=plan.gpu_version,
        summary="TensorFlow Lite's GPU delegate for Linux, with OpenCL and OpenGL ES",
        python_tag="py3",
        abi_tag="none",
        requires=("numpy",),
        files={f"tflite_gpu/{name}": data for name, data in gpu_files.items()},
        licenses=licenses,
        scripts={"tflite-gpu": "tflite_gpu._commands.cli:main"},
    )
    templates = {n.removeprefix("sdk/"): d for n, d in board_files.items() if n.startswith("sdk/")}
    # Most of this is compression, which lets other threads run.
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(write_wheel, wheel, folder) for wheel in (runtime, gpu)]
        write_sdk(workshop, plan, templates, binaries, licenses, folder)
        for job in jobs:
            job.result()
    programs = {**binaries, "install.sh": board_files["install.sh"]}
    archives.write_folder(folder, (archives.Entry(n, d, True) for n, d in programs.items()))
    archives.write_folder(folder, archives.entries_of(licenses, "licenses"))
