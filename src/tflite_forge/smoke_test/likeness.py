"""Makes the clean system look like the target's board: its device tree and its OpenCL driver."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tflite_forge.archives import Entry
from tflite_forge.compiler import compile_plan
from tflite_forge.config.targets import Backend
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

DRIVER = "testkit/simulated_opencl.so"
LOADER = "libOpenCL.so.1"


@dataclass(frozen=True)
class Likeness:
    files: tuple[Entry, ...]
    device_tree: dict[str, str]
    driver: dict[str, str]

    def environment(self, backend: Backend | None) -> dict[str, str]:
        # The simulated driver passes for hardware, so it would outrank Mesa's OpenGL ES.
        return {**self.device_tree, **(self.driver if backend == "cl" else {})}


def _simulated_driver(workshop: Workshop, plan: Plan) -> bytes:
    if "testkit" not in plan.recipe.artifacts:
        plan = replace(plan, recipe=plan.recipe.model_copy(update={"artifacts": ("testkit",)}))
    return (compile_plan(workshop, plan).folder / DRIVER).read_bytes()


def likeness_of(workshop: Workshop, plan: Plan) -> Likeness:
    target = plan.target
    compatible = "".join(f"{name}\0" for name in target.device_tree).encode()
    files = [Entry("board/proc/device-tree/compatible", compatible)]
    driver = {}
    if target.simulated_gpu:
        name = next((name for name in target.opencl_libraries if "/" not in name), LOADER)
        files += [
            Entry(f"board/lib/{name}", _simulated_driver(workshop, plan)),
            Entry("board/lib/libRealOpenCL.so", link=f"/usr/lib/{target.arch}-linux-gnu/{LOADER}"),
        ]
        driver = {
            "LD_LIBRARY_PATH": "/work/board/lib",
            "RUSTICL_FEATURES": "fp16",
            "SIMULATED_GPU": target.simulated_gpu,
            # As that driver's compiler is reported to.
            "SIMULATED_REJECT": "fp16" if target.simulated_gpu == "vivante" else "",
        }
    return Likeness(tuple(files), {"TFLITE_GPU_SYSTEM_ROOT": "/work/board"}, driver)
