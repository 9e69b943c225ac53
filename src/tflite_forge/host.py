"""Programs on this PC: finding them, installing them from apt, and running them as root."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence

from tflite_forge import console
from tflite_forge.errors import ForgeError

# policy-rc.d keeps a package's service from starting now; `disable`, at the next boot.
INSTALL = """
policy=/usr/sbin/policy-rc.d
if [ -e $policy ]; then mv $policy $policy.tflite-forge; fi
trap 'rm -f $policy; if [ -e $policy.tflite-forge ]; then mv $policy.tflite-forge $policy; fi' EXIT
trap 'exit 1' HUP INT TERM
printf '#!/bin/sh\\nexit 101\\n' >$policy
chmod +x $policy
had_containerd=$(command -v containerd)
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --no-remove "$@" || exit
if [ "$1" = docker.io ] && command -v systemctl; then
    systemctl disable docker.service docker.socket
    [ -n "$had_containerd" ] || systemctl disable containerd.service
fi
exit 0
"""


def search_path() -> str:
    return os.pathsep.join((os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"))


def find_program(name: str) -> str | None:
    return shutil.which(name, path=search_path())


@functools.cache
def as_root(purpose: str) -> Sequence[str]:
    """What to put before a command to run it as root. Asks first, unless we are root."""
    if os.getuid() == 0:
        return ()
    if not shutil.which("sudo") or not console.confirm(f"Use sudo to {purpose}?"):
        raise ForgeError(
            f"Root is needed to {purpose}.",
            "Run this at a terminal and answer yes, or run it as root. With Docker or Podman "
            "running and an image registry in reach, root is never needed.",
        )
    if subprocess.run(["sudo", "--validate"], check=False).returncode != 0:
        raise ForgeError(f"sudo refused, so it is not possible to {purpose}.")
    return ("sudo",)


def require_program(name: str, *packages: str) -> str:
    """The path of `name`, after installing `packages` if it is missing."""
    if path := find_program(name):
        return path
    wanted = " and ".join(packages)
    if not shutil.which("apt-get"):
        raise ForgeError(f"{name} is not installed.", "Install it, or start Docker or Podman.")
    command = [*as_root(f"install {wanted}"), "sh", "-c", INSTALL, "sh", *packages]
    console.note(f"Installing {wanted}, with no system service")
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if result.returncode != 0 or not (path := find_program(name)):
        raise ForgeError(
            f"apt could not install {wanted}:\n{result.stderr.strip()}",
            f"Install {name} yourself, then run the same command again.",
        )
    return path
