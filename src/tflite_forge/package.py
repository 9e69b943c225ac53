"""The package stage: compiled files in; audited wheels, libraries and licences out."""

from __future__ import annotations

import json
from pathlib import Path, PurePosixPath

from tflite_forge import archives, project, sources
from tflite_forge.audit import audit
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


def _gpu_package(plan: Plan, compiled: Compiled) -> dict[str, bytes]:
    """All but the plugin. Nothing in it depends on which board is the target."""
    fields = {"name", "description", "device_tree"}
    boards = [target.model_dump(mode="json", include=fields) for target in plan.profiles]
    files = {
        **project.read_tree(plan.root / "src/tflite_gpu"),
        "data/boards.json": json.dumps(boards, indent=2).encode(),
        "data/tiny.tflite": serialize(small_convnet()),
    }
    return {**files, "data/build-id": digest(compiled.key, files).encode()}


def package(workshop: Workshop, plan: Plan, compiled: Compiled) -> Path:
    gpu_package = _gpu_package(plan, compiled)
    board_files = project.read_tree(plan.root / "board")
    key = digest(
        compiled.key,
        (plan.runtime_version, plan.gpu_version),
        [item.licenses for item in plan.inputs],
        gpu_package,
        board_files,
        project.own_code("__init__.py", "package.py", "wheels.py", "sdk.py", "audit.py", "elf.py"),
    )
    title = f"Package and audit {plan.compile_name}"

    def make(folder: Path) -> None:
        sources.unpacked(workshop, plan.inputs_for("compile"))
        with workshop.cache.activity(title, key) as activity:
            licenses = _licenses(workshop, plan)
            licenses["gcc-runtime/NOTICE"] = board_files["gcc-runtime-notice.txt"]
            binaries = {
                n: (compiled.folder / n).read_bytes() for n in (PLUGIN, C_LIBRARY, BENCHMARK)
            }
            gpu_files = {**gpu_package, PLUGIN: binaries[PLUGIN]}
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
            for wheel in (runtime, gpu):
                activity.log(f"wrote {write_wheel(wheel, folder).name}")
            templates = project.read_tree(plan.root / "board/sdk")
            sdk = write_sdk(workshop, plan, templates, binaries, licenses, folder)
            activity.log(f"wrote {sdk.name}")
            programs = {**binaries, "install.sh": board_files["install.sh"]}
            archives.write_folder(folder, (archives.Entry(n, d, True) for n, d in programs.items()))
            archives.write_folder(folder, archives.entries_of(licenses, "licenses"))
            audit(folder, plan.target.arch)
            activity.log("the audit passed")

    return workshop.cache.stage("packages", key, title, make)
