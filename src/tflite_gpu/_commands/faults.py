"""From facts about the system to faults, each with the command that cures it."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from tflite_gpu import _system as system
from tflite_gpu._commands.board import Board

MESA_GLES = "sudo apt install libegl1 libegl-mesa0 libgles2 libgl1-mesa-dri"
MESA_KERNEL_DRIVERS = {"panfrost": "panfrost", "panthor": "panfrost", "v3d": "v3d"}
# These have render nodes, but drive a display or an NPU.
NOT_GPUS = ("rockchip-drm", "RKNPU", "meson-drm", "imx-drm", "vc4-drm")
GLVND = "/usr/share/glvnd/egl_vendor.d"


@dataclass(frozen=True)
class Fault:
    problem: str
    cure: str


@dataclass(frozen=True)
class Facts:
    board: Board
    nodes: Sequence[system.Node]
    libraries: Sequence[system.Library]
    icd_files: Mapping[str, str]
    # The back ends that ran the tiny model on a real GPU.
    working: Sequence[str]

    def has(self, kind: str) -> bool:
        return any(library.kind == kind for library in self.libraries)

    def has_node(self, start: str) -> bool:
        return any(node.path.startswith(start) for node in self.nodes)

    @property
    def kernel_drivers(self) -> set[str]:
        return {node.kernel_driver for node in self.nodes}

    @property
    def is_rk3588(self) -> bool:
        return any(name.startswith("rockchip,rk3588") for name in self.board.compatible)


def _installation(facts: Facts) -> Iterator[Fault]:
    board = facts.board
    target = board.target or "TARGET"
    rebuild = f"./forge build --target {target}  # on the PC; then here: sh {target}/install.sh"
    if board.plugin_arch is None:
        yield Fault("The plugin's file is missing or damaged.", "sh install.sh")
    elif board.python_arch not in (None, board.plugin_arch):
        yield Fault(
            f"The wheel is for {board.plugin_arch}, and this Python is {board.python_arch}.",
            rebuild,
        )
    if board.installed_for_another:
        this = board.target or board.compatible[-1]
        yield Fault(
            f"The wheel was installed for {board.installed_for}, and this board is {this}.", rebuild
        )


def _permissions(facts: Facts) -> Iterator[Fault]:
    for node in facts.nodes:
        if not node.usable:
            path, group = shlex.quote(node.path), node.group if node.joinable else "video"
            grant = (
                "" if node.joinable else f"sudo chgrp video {path} && sudo chmod g+rw {path} && "
            )
            yield Fault(
                f"You may not use {node.path}.",
                f'{grant}sudo usermod -aG {shlex.quote(group)} "$USER"  # then log in again',
            )


def _kernel_driver(facts: Facts) -> Iterator[Fault]:
    family = facts.board.family
    # On Amlogic's A311D, galcore is the NPU.
    if facts.working or any(
        node.kernel_driver not in NOT_GPUS and (node.path, family) != ("/dev/galcore", "mali")
        for node in facts.nodes
    ):
        return
    cures = {
        "mali": f"sudo modprobe {'panthor' if facts.is_rk3588 else 'panfrost'}",
        "tegra": "sudo modprobe nvgpu",
        "vivante": "sudo modprobe galcore",
        "videocore": "sudo modprobe v3d  # needs dtoverlay=vc4-kms-v3d in config.txt",
    }
    in_container = system.find("/.dockerenv") or system.find("/run/.containerenv")
    share = "--runtime nvidia" if family == "tegra" else "--device /dev/dri"
    yield Fault(
        "There is no GPU device node: the GPU's kernel driver is not loaded, or is hidden.",
        f"docker run {share} ...  # this is a container; pass in each of the GPU's nodes"
        if in_container
        else cures.get(family or "", "sudo dmesg | grep -i -E 'gpu|drm'  # shows why"),
    )


def _opencl_registry(facts: Facts) -> Iterator[Fault]:
    for path, name in facts.icd_files.items():
        places = [os.path.join(folder, name) for folder in system.library_folders() or ["/"]]
        if not any(os.path.isfile(system.real(place)) for place in places):
            yield Fault(
                f"{path} names '{name}', which is not installed.",
                f"sudo mv {shlex.quote(path)} {shlex.quote(path + '.off')}",
            )


def _mali(facts: Facts) -> Iterator[Fault]:
    if facts.has_node("/dev/mali") and not facts.working:
        if not facts.has("Arm Mali"):
            yield Fault(
                "The kernel has Arm's Mali driver, which Mesa cannot use, and libmali is missing.",
                "sudo apt install ./libmali-*-gbm*.deb  # your board vendor's, for this GPU",
            )
        elif facts.is_rk3588 and not system.find("/lib/firmware/mali_csffw.bin"):
            yield Fault(
                "The GPU's firmware, /lib/firmware/mali_csffw.bin, is missing.",
                "sudo cp mali_csffw.bin /lib/firmware/  # it comes with libmali",
            )
    mesa_kernel = facts.kernel_drivers & {"panfrost", "panthor"}
    if mesa_kernel and facts.has("Arm Mali") and "gl" not in facts.working:
        yield Fault(
            "libmali is installed, but the kernel has Mesa's driver, which it cannot use.",
            f"sudo apt remove 'libmali*' && {MESA_GLES}",
        )


def _mesa(facts: Facts) -> Iterator[Fault]:
    for driver in sorted({v for k, v in MESA_KERNEL_DRIVERS.items() if k in facts.kernel_drivers}):
        if "gl" not in facts.working and not all(map(facts.has, ("Mesa", "EGL", "OpenGL ES"))):
            yield Fault("Mesa's OpenGL ES libraries are not all installed.", MESA_GLES)
        enabled = driver in os.environ.get("RUSTICL_ENABLE", "")
        if "cl" not in facts.working and facts.has("Mesa OpenCL") and not enabled:
            yield Fault(
                "Mesa's OpenCL is not enabled for this GPU.", f"export RUSTICL_ENABLE={driver}"
            )


def _tegra(facts: Facts) -> Iterator[Fault]:
    if facts.board.family != "tegra" or "gl" in facts.working:
        return
    reinstall = "sudo apt install --reinstall nvidia-l4t-3d-core"
    if not facts.has("NVIDIA"):
        yield Fault("NVIDIA's EGL driver is missing.", reinstall)
    elif not any("libEGL_nvidia" in system.read(path) for path in system.find(f"{GLVND}/*.json")):
        yield Fault(f"NVIDIA's EGL driver is not registered in {GLVND}.", reinstall)
    if not (facts.has("EGL") and facts.has("OpenGL ES")):
        yield Fault("The EGL or OpenGL ES library is missing.", "sudo apt install libegl1 libgles2")


def _vivante(facts: Facts) -> Iterator[Fault]:
    if facts.board.family != "vivante" or facts.working:
        return
    if "etnaviv" in facts.kernel_drivers:
        yield Fault(
            "The kernel has Mesa's etnaviv driver, which lacks OpenGL ES 3.1.",
            "sudo modprobe -r etnaviv && sudo modprobe galcore  # needs NXP's kernel",
        )
    if not facts.has("Vivante"):
        yield Fault(
            "Vivante's driver, libGAL.so, is missing.",
            """echo 'IMAGE_INSTALL:append = " imx-gpu-viv"' >> conf/local.conf"""
            "  # in your Yocto build",
        )


def find_faults(facts: Facts) -> list[Fault]:
    rules = (_installation, _kernel_driver, _permissions, _opencl_registry)
    return [fault for rule in (*rules, _mali, _mesa, _tegra, _vivante) for fault in rule(facts)]
