"""What stands in for a board in its smoke test. The task `targets` and the manifest both say it."""

from __future__ import annotations

from dataclasses import dataclass

from tflite_forge.config.targets import Target

API_NAMES = {"cl": "OpenCL", "gl": "OpenGL ES"}


@dataclass(frozen=True)
class Evidence:
    emulated: str
    simulated: str
    hardware: str


def evidence_for(target: Target) -> Evidence:
    parts = {"cl": "OpenCL in software", "gl": "OpenGL ES in software"}
    if target.simulated_gpu:
        parts["cl"] = f"{target.simulated_gpu} OpenCL driver"
    return Evidence(
        emulated=", ".join(target.qemu_cpus) or "nothing",
        simulated=", ".join(parts[backend] for backend in target.backends),
        hardware="nothing" if target.qemu_cpus else "the build machine's CPU",
    )
