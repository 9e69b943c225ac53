"""The helper's side: distcc's server in the builder image, so that both have one compiler."""

from __future__ import annotations

import ipaddress

from tflite_forge import archives, console, images, sources
from tflite_forge.commands import failure
from tflite_forge.compiler import job_count
from tflite_forge.engine.client import LONGEST_LIFE
from tflite_forge.errors import ConfigError
from tflite_forge.plan import make_plans
from tflite_forge.workshop import Workshop

COMPILERS = b"/usr/lib/llvm-19/bin/clang\n/usr/lib/llvm-19/bin/clang++\n"


def serve(workshop: Workshop, listen: str, port: int, allow: str) -> None:
    """Runs until it is interrupted."""
    try:
        address, clients = ipaddress.ip_address(listen), ipaddress.ip_network(allow, strict=False)
    except ValueError as error:
        raise ConfigError(
            f"{error}.", "Give, for example: --listen 192.168.1.5 --allow 192.168.1.0/24"
        ) from None
    if not 1024 <= port <= 0xFFFF:
        raise ConfigError(f"The port {port} is not from 1024 to 65535.")
    plans = make_plans("all")
    # Clang insists on finding the folder that --gcc-install-dir names, even with nothing to read.
    toolchains = {i.name: i for p in plans for i in p.inputs if i.name.startswith("libgcc-")}
    tars = sources.unpacked(workshop, list(toolchains.values()))
    image = images.ensure_image(workshop, images.builder_image(plans[0]))
    jobs = workshop.settings.jobs or job_count(workshop.engine.info())
    command = ["distccd", "--daemon", "--no-detach", "--log-stderr", "--log-level=info"]
    command += [f"--listen={address}", f"--port={port}", f"--allow={clients}", f"--jobs={jobs}"]
    while True:
        with workshop.engine.container(image, network=True) as container:
            for tar in tars:
                container.put_tar(tar)
            container.put([archives.Entry("compilers", COMPILERS)])
            console.note(f"To use this machine, set TFLITE_FORGE_DISTCC={address}:{port}/{jobs}")
            outcome = container.run(
                command,
                seconds=LONGEST_LIFE // 2,
                environment={"DISTCC_CMDLIST": "/work/compilers"},
                on_line=console.note,
            )
        if not outcome.timed_out:
            raise failure("distccd", outcome, "Check that this machine has that address and port.")
