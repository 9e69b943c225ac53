"""What this system's files say about its GPU. Nothing here starts a driver.

As in the plugin, TFLITE_GPU_SYSTEM_ROOT stands in for "/".
"""

from __future__ import annotations

import fnmatch
import glob
import grp
import os
import stat
from contextlib import suppress
from dataclasses import dataclass

NODES = (
    "/dev/mali[0-9]*",
    "/dev/galcore",
    "/dev/dri/renderD*",
    "/dev/nvmap",
    "/dev/nvhost-ctrl-gpu",
    "/dev/nvgpu/*/ctrl",
    "/dev/nvidia[0-9]*",
)
LIBRARY_FOLDERS = (
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/lib/*-linux-gnu",
    "/usr/lib/*-linux-gnu/*mali*",
    "/usr/lib/*-linux-gnu/tegra*",
    "/usr/lib/*-linux-gnu/nvidia",
    "/usr/lib/*-linux-gnu/dri",
)
LIBRARIES = {
    "OpenCL loader": ("libOpenCL.so*",),
    "EGL": ("libEGL.so*",),
    "OpenGL ES": ("libGLESv2.so*",),
    "Arm Mali": ("lib[mM]ali*.so*",),
    "Mesa": ("libEGL_mesa.so*", "libgallium*.so", "panfrost_dri.so", "v3d_dri.so"),
    "Mesa OpenCL": ("libRusticlOpenCL.so*",),
    "NVIDIA": ("libEGL_nvidia.so*", "libnvidia-opencl.so*"),
    "Vivante": ("libGAL.so*", "libVivanteOpenCL.so*"),
}


@dataclass(frozen=True)
class Node:
    path: str
    mode: str
    group: str
    usable: bool
    # Whether joining `group` is enough to use it.
    joinable: bool
    kernel_driver: str


@dataclass(frozen=True)
class Library:
    kind: str
    path: str


def real(path: str) -> str:
    return os.environ.get("TFLITE_GPU_SYSTEM_ROOT", "").rstrip("/") + path


def find(pattern: str) -> list[str]:
    root = real("")
    return sorted(path[len(root) :] for path in glob.glob(glob.escape(root) + pattern))


def read(path: str) -> str:
    try:
        with open(real(path), errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def compatible() -> list[str]:
    # Some vendor kernels put a space after the comma.
    names = read("/proc/device-tree/compatible").replace(" ", "").split("\0")
    return [name for name in names if name]


def _node(path: str) -> Node:
    status = os.stat(real(path))
    group = str(status.st_gid)
    with suppress(KeyError):
        group = grp.getgrgid(status.st_gid).gr_name
    link = real(f"/sys/class/drm/{os.path.basename(path)}/device/driver")
    return Node(
        path,
        stat.filemode(status.st_mode),
        group,
        usable=os.access(real(path), os.R_OK | os.W_OK),
        joinable=status.st_gid != 0 and not group.isdigit() and status.st_mode & 0o060 == 0o060,
        kernel_driver=os.path.basename(os.readlink(link)) if os.path.islink(link) else "",
    )


def nodes() -> list[Node]:
    return [_node(p) for pattern in NODES for p in find(pattern) if os.path.exists(real(p))]


def library_folders() -> list[str]:
    folders = [path for path in os.environ.get("LD_LIBRARY_PATH", "").split(":") if path[:1] == "/"]
    for listing in find("/etc/ld.so.conf.d/*.conf"):
        folders += [line.strip() for line in read(listing).splitlines() if line.startswith("/")]
    folders += [folder for pattern in LIBRARY_FOLDERS for folder in find(pattern)]
    return list(dict.fromkeys(folders))


def libraries() -> list[Library]:
    """Each file once for each kind, under its shortest name."""
    found: dict[tuple[str, str], Library] = {}
    for folder in library_folders():
        with suppress(OSError):
            names = sorted(os.listdir(real(folder)), key=lambda name: (len(name), name))
            for kind, patterns in LIBRARIES.items():
                for name in (name for p in patterns for name in fnmatch.filter(names, p)):
                    path = os.path.join(folder, name)
                    if os.path.exists(real(path)):
                        found.setdefault((kind, os.path.realpath(real(path))), Library(kind, path))
    return list(found.values())


def icd_files() -> dict[str, str]:
    """The library that each names."""
    return {path: read(path).strip() for path in find("/etc/OpenCL/vendors/*.icd")}
