"""The CMake builder's side: ccache's remote storage, and distcc."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from tflite_forge import archives, console, project
from tflite_forge.settings import Helper, Settings
from tflite_forge.sharing.interface import CACHE_FAILED, Shared, remote_cache

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

LAUNCHER = "sharing/launcher.py"
STATISTICS = "/tmp/ccache.log"
CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], sys.argv[2]), 5)"


def _answers(container: Container, helper: Helper) -> bool:
    """Asked from the container, since the engine may be on another machine."""
    command = ["python3", "-c", CONNECT, helper.host, str(helper.port)]
    if container.run(command, seconds=30).code == 0:
        return True
    console.warn(f"no distcc server answers at {helper.host}:{helper.port}; going on without it.")
    return False


class CcacheSharing:
    def __init__(self, settings: Settings) -> None:
        self._remote = remote_cache(settings, "CMake", "redis")
        self._helpers = settings.helpers

    @property
    def needs_network(self) -> bool:
        return bool(self._remote or self._helpers)

    def prepare(self, container: Container, local_jobs: int) -> Shared:
        environment = {"CCACHE_STATSLOG": STATISTICS}
        if self._remote:
            # The default of 0.1 s is too short for a server that is not on the local network.
            environment["CCACHE_REMOTE_STORAGE"] = f"{self._remote}|connect-timeout=500"
            # A machine that has compiled everything before still fills the server.
            environment["CCACHE_RESHARE"] = "1"
        helpers = [helper for helper in self._helpers if _answers(container, helper)]
        remote_jobs = sum(helper.jobs for helper in helpers)
        if helpers:
            container.put([archives.Entry(LAUNCHER, project.own_code(LAUNCHER)[LAUNCHER], True)])
            hosts = [*map(str, helpers), f"--localslots={local_jobs}"]
            # With many helpers, preprocessing for them keeps this machine busy enough.
            if remote_jobs < 4 * local_jobs:
                hosts.append(f"localhost/{local_jobs}")
            environment["CCACHE_PREFIX"] = f"/work/{LAUNCHER}"
            environment["DISTCC_HOSTS"] = " ".join(hosts)
            environment["DISTCC_DIR"] = "/tmp"
        return Shared(local_jobs + remote_jobs, environment)

    def report(self, container: Container, title: str, output: str) -> None:
        events = Counter(container.run(["cat", STATISTICS], seconds=60).output.splitlines())
        hits = events["direct_cache_hit"] + events["preprocessed_cache_hit"]
        if total := hits + events["cache_miss"]:
            remote = events["remote_storage_hit"]
            origin = f", {remote} of them from the remote cache" if remote else ""
            console.note(f"{title}: {hits} of {total} files came from ccache{origin}")
        if events["remote_storage_error"] or events["remote_storage_timeout"]:
            console.warn(CACHE_FAILED)
