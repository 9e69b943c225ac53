"""Builds with TensorFlow Lite's own CMake project, wrapped by native/cmake."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tflite_forge.builders.interface import Step
from tflite_forge.patches import load_series
from tflite_forge.plan import Plan


def _changed(plan: Plan) -> list[str]:
    """The files and folders under inputs/ that may not be as they were pinned."""
    folders = {item.name: item.folder for item in plan.inputs}
    # With our own series in every list, a recipe that lacks it has the same groups in ccache.
    patches = (*plan.patches, *load_series(plan.root / "patches/tensorflow"))
    paths = {f"{folders[patch.source]}/{name}" for patch in patches for name in patch.files}
    paths |= {item.folder for item in plan.inputs if item.path}
    # No file of a pinned input has another name, and CMake gives meaning to some characters.
    return sorted(path for path in paths if re.fullmatch(r"[\w./+-]+", path, re.ASCII))


@dataclass(frozen=True)
class CMake:
    # Upstream's compile settings in place of ours, as the baseline of a benchmark.
    plain: bool = False

    @property
    def volumes(self) -> Mapping[str, str]:
        return {"tflite-forge-ccache": "/ccache"}

    @property
    def environment(self) -> Mapping[str, str]:
        return {
            "CCACHE_DIR": "/ccache",
            "CCACHE_COMPILERCHECK": "content",
            # The first two let precompiled headers be cached; every file here is newly unpacked.
            "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        }

    @property
    def tree_prefix(self) -> str | None:
        return "tflite-forge-tree"

    def layout_in(self, name: str, content: bytes) -> bytes:
        # XNNPACK's project reads its sources in ways that it does not declare.
        declared = name.startswith(("native/", "generated/", "inputs/tensorflow/"))
        if not declared or not name.endswith((".c", ".cc", ".h", ".inc")):
            return content
        # native/cmake/tflite.cmake reads these lines of each CPU kernel.
        if "/lite/kernels/" in name or "/xnnpack/quantization_util" in name:
            return b"\n".join(re.findall(rb"^#.*", content, re.MULTILINE))
        return b""

    def steps(self, plan: Plan, jobs: int) -> Sequence[Step]:
        options = {
            "CMAKE_TOOLCHAIN_FILE": "/work/native/cmake/toolchain.cmake",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER_LAUNCHER": "ccache",
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "FORGE_ARCH": plan.target.arch,
            "FORGE_FLAGS": " ".join(plan.target.flags),
            "FORGE_INPUTS": "/work/inputs",
            "FORGE_GENERATED": "/work/generated",
            "FORGE_DELEGATE": plan.recipe.delegate,
            "FORGE_SANITIZER": plan.recipe.sanitizer or "",
            "FORGE_ALONE": ";".join(_changed(plan)),
            "FORGE_PLAIN": "ON" if self.plain else "OFF",
        }
        configure = ["cmake", "-S", "/work/native/cmake", "-B", "/work/build", "-G", "Ninja"]
        configure += ["-Wno-deprecated", *(f"-D{name}={value}" for name, value in options.items())]
        return [
            Step("CMake", configure, once=True),
            Step(
                "The compile", ["ninja", "-C", "/work/build", f"-j{jobs}", *plan.recipe.artifacts]
            ),
        ]
