"""A folder with all that the GPU benchmark needs, so that it can run on another machine."""

from __future__ import annotations

import zipfile
from pathlib import Path

from tflite_forge import archives, project
from tflite_forge.compiler import PLUGIN, compile_plan
from tflite_forge.errors import ConfigError
from tflite_forge.models import mediapipe
from tflite_forge.package import package
from tflite_forge.plan import Plan, make_plans
from tflite_forge.pythons import wheelhouse
from tflite_forge.workshop import Workshop

MAIN = b"""from pathlib import Path

from portable.gpu import main

main(Path(__file__).resolve().parent)
"""


def write_models(workshop: Workshop, folder: Path) -> list[Path]:
    (wheel,) = wheelhouse(workshop, "3.11", "--no-deps", mediapipe.REQUIREMENT).glob("*.whl")
    models = mediapipe.read_models(wheel)
    files = {f"{n}.tflite": data for n, data in models.items() if n != mediapipe.UNRUNNABLE}
    archives.write_folder(folder, archives.entries_of(files))
    return [folder / name for name in sorted(files)]


def write_runtime(workshop: Workshop, plan: Plan, folder: Path) -> None:
    (wheel,) = package(workshop, plan, compile_plan(workshop, plan)).glob("tflite_runtime-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def write_kit(workshop: Workshop, target: str, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} exists, and is not an empty folder.", "Name a new one.")
    plan, *others = make_plans(target)
    if others:
        raise ConfigError("A kit is for one target.")
    code = project.read_tree(Path(__file__).with_name("portable"))
    files = {"__main__.py": MAIN, **{f"portable/{name}": text for name, text in code.items()}}
    for name, each in (("ours.so", plan), ("stock.so", make_plans(target, "stock")[0])):
        files[name] = (compile_plan(workshop, each).folder / PLUGIN).read_bytes()
    write_runtime(workshop, plan, folder / "runtime")
    write_models(workshop, folder / "models")
    archives.write_folder(folder, archives.entries_of(files))
