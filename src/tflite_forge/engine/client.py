"""The only module that talks to Docker or Podman. With no bind mounts, either may be remote."""

from __future__ import annotations

import codecs
import io
import os
import re
import socket
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound
from docker.utils import kwargs_from_env

import docker
from tflite_forge import archives
from tflite_forge.engine.outcome import KILLED, Outcome
from tflite_forge.errors import DISK_FULL_CURE, EngineError, NameTakenError
from tflite_forge.settings import proxy_variables

PLATFORM = "linux/amd64"
OWNER_LABEL = "tflite-forge.owner"
# A container that nobody stops or sweeps ends by itself after this many seconds.
LONGEST_LIFE = 12 * 3600

OnLine = Callable[[str], None]
_FAILURES = (DockerException, requests.RequestException, urllib3.exceptions.HTTPError)


@contextmanager
def _doing(what: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        reason = str(error.explanation if isinstance(error, APIError) else error)
        full = "no space left" in reason.lower()
        cure = DISK_FULL_CURE if full else "Run the same command again; finished work is kept."
        raise EngineError(f"The container engine failed to {what}: {reason}", cure) from None


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = ""
    for text in codecs.iterdecode(chunks, "utf-8", "replace"):
        *whole, rest = (rest + text).split("\n")
        yield from whole
    if rest:
        yield rest


class Container:
    def __init__(self, api: docker.APIClient, identifier: str) -> None:
        self._api = api
        self.id = identifier

    def put_tar(self, tar: Path) -> None:
        """Unpacks `tar` in /work."""
        with _doing("copy files in"), tar.open("rb") as file:
            self._api.put_archive(self.id, "/work", file)

    def put(self, entries: Iterable[archives.Entry]) -> None:
        buffer = io.BytesIO()
        archives.write_tar(buffer, entries)
        with _doing("copy files in"):
            self._api.put_archive(self.id, "/work", buffer.getvalue())

    def get(self, folder: str, destination: Path) -> None:
        """Copies what is in `folder` to `destination`, as files that this user owns."""
        with _doing("copy files out"), tempfile.TemporaryFile() as file:
            file.writelines(self._api.get_archive(self.id, folder)[0])
            file.seek(0)
            with tarfile.open(fileobj=file) as tar:
                entries = archives.select(archives.read_tar(tar), folder, strip=1)
                archives.write_folder(destination, entries)

    def run(
        self,
        command: Sequence[str],
        *,
        seconds: int,
        environment: Mapping[str, str] | None = None,
        on_line: OnLine | None = None,
    ) -> Outcome:
        limited = ["timeout", "-s", "KILL", str(seconds), *command]
        started = time.monotonic()
        lines = []
        with _doing(f"run {command[0]}"):
            job = self._api.exec_create(self.id, limited, environment=dict(environment or {}))
            for line in _lines(self._api.exec_start(job["Id"], stream=True)):
                lines.append(line)
                if on_line:
                    on_line(line)
            code = self._exit_code(job["Id"])
        timed_out = code == KILLED and time.monotonic() - started >= seconds
        return Outcome(code, "\n".join(lines), timed_out)

    def _exit_code(self, job: str) -> int:
        for _ in range(100):
            try:
                state = self._api.exec_inspect(job)
            except APIError:
                break  # The container is gone.
            if not state["Running"] and state["ExitCode"] is not None:
                return int(state["ExitCode"])
            time.sleep(0.05)
        return KILLED


@dataclass(frozen=True)
class EngineInfo:
    name: str
    cores: int
    memory: int


class _Api(docker.APIClient):
    def merge_environment_settings(
        self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any
    ) -> Any:
        """Keeps REQUESTS_CA_BUNDLE from replacing the authority in DOCKER_CERT_PATH."""
        verify = self.verify if isinstance(self.verify, str) else verify
        return super().merge_environment_settings(url, proxies, stream, verify, cert)


class Engine:
    def __init__(self, address: str) -> None:
        """Raises EngineError unless an engine answers at `address`."""
        self.address = address
        with _doing(f"answer at {address}"):
            options = kwargs_from_env(environment={**os.environ, "DOCKER_HOST": address})
            self._api = _Api(version="auto", timeout=15, use_ssh_client=True, **options)
        self._api.timeout = LONGEST_LIFE

    def close(self) -> None:
        self._api.close()

    def info(self) -> EngineInfo:
        with _doing("describe itself"):
            facts, version = self._api.info(), self._api.version()
        podman = any("podman" in part["Name"].lower() for part in version.get("Components", []))
        name = f"{'Podman' if podman else 'Docker'} {version['Version']}"
        return EngineInfo(name, facts["NCPU"], facts["MemTotal"])

    def has_image(self, tag: str) -> bool:
        with _doing("look for an image"):
            try:
                self._api.inspect_image(tag)  # type: ignore[no-untyped-call]
            except NotFound:
                return False
        return True

    def pull(self, source: str, tag: str, on_line: OnLine) -> bool:
        """False if the registry is out of reach."""
        try:
            for event in self._api.pull(source, platform=PLATFORM, stream=True, decode=True):
                on_line(str(event.get("error") or event.get("status")))
            repository, version = tag.rsplit(":", 1)
            self._api.tag(source, repository, version)
        except _FAILURES as error:
            on_line(str(error))
            return False
        return True

    def import_image(self, tar: Path, tag: str) -> None:
        repository, version = tag.rsplit(":", 1)
        with _doing("import the base image"):
            reply = str(self._api.import_image_from_file(str(tar)))
            if not (imported := re.search(r"sha256:([0-9a-f]{64})", reply)):
                raise EngineError(f"The container engine did not import the base image: {reply}")
            # Podman ignores a tag that comes with the import.
            self._api.tag(imported[1], repository, version)

    def build_image(self, dockerfile: str, tag: str, on_line: OnLine) -> bool:
        with _doing("build an image"):
            # The private engine has no bridge, so image builds use the host's network.
            for event in self._api.build(
                fileobj=io.BytesIO(dockerfile.encode()),
                tag=tag,
                network_mode="host",
                buildargs=proxy_variables(),
                rm=True,
                forcerm=True,
                decode=True,
            ):
                for line in str(event.get("stream") or event.get("error") or "").splitlines():
                    on_line(line)
        return self.has_image(tag)

    def named_images(self, repository: str) -> dict[str, int]:
        """Each tag under `repository`, with its image's size."""
        with _doing("list images"):
            found = self._api.images()
        tags = ((tag, item["Size"]) for item in found for tag in item["RepoTags"] or ())
        return {tag: size for tag, size in tags if tag.startswith(f"{repository}/")}

    def nameless_images(self, label: str) -> dict[str, int]:
        with _doing("list images"):
            found = self._api.images(filters={"dangling": True, "label": label})
        return {item["Id"]: item["Size"] for item in found}

    def volume_sizes(self) -> dict[str, int]:
        with _doing("list volumes"):
            found = self._api.df()["Volumes"] or ()
        return {item["Name"]: max(item["UsageData"]["Size"], 0) for item in found}

    def remove_image(self, name: str) -> None:
        """An image that has another name only loses this one."""
        with _doing(f"remove {name}"), suppress(NotFound):
            self._api.remove_image(name)

    def remove_volume(self, name: str) -> None:
        with _doing(f"remove the volume {name}"):
            self._api.remove_volume(name)

    @contextmanager
    def container(
        self,
        image: str,
        *,
        network: bool = False,
        volumes: Mapping[str, str] | None = None,
        name: str | None = None,
    ) -> Iterator[Container]:
        """An idle container with no privileges, removed on the way out.

        Raises NameTakenError if a live container has `name`.
        """
        with _doing("create a container"), self._claiming(name):
            host = self._api.create_host_config(
                # QEMU as process 1 hangs after its guest crashes.
                init=True,
                network_mode="host" if network else "none",
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mounts=[docker.types.Mount(path, key) for key, path in (volumes or {}).items()],
            )
            identifier = self._api.create_container(
                image,
                ["sleep", str(LONGEST_LIFE)],
                name=name,
                user=f"{archives.UID}:{archives.UID}",
                working_dir="/work",
                environment=proxy_variables() if network else {},
                labels={OWNER_LABEL: f"{_this_machine()} {os.getpid()}"},
                host_config=host,
            )["Id"]
        try:
            with _doing("start a container"):
                self._api.start(identifier)
            yield Container(self._api, identifier)
        finally:
            self.remove(identifier)

    @contextmanager
    def _claiming(self, name: str | None) -> Iterator[None]:
        if name:
            # Left by a restart, or by a killed build on another machine.
            with suppress(NotFound):
                holder = self._api.inspect_container(name)
                if holder["State"]["Status"] == "exited":
                    self.remove(holder["Id"])
        try:
            yield
        except APIError as error:
            # Docker and Podman answer with different statuses.
            if "already in use" in str(error.explanation):
                raise NameTakenError(f"Another container is named {name}.") from None
            raise

    def remove(self, container: str) -> None:
        with suppress(*_FAILURES):
            self._api.remove_container(container, force=True)

    def containers_by_owner(self) -> dict[str, int]:
        """The containers that builds on this machine made, each with its maker's process id."""
        with _doing("list containers"):
            found = self._api.containers(all=True, filters={"label": OWNER_LABEL})
        owners = {item["Id"]: item["Labels"][OWNER_LABEL].rpartition(" ") for item in found}
        return {key: int(pid) for key, (host, _, pid) in owners.items() if host == _this_machine()}

    def sweep(self) -> None:
        """Removes the containers of builds that were killed outright."""
        for container, pid in self.containers_by_owner().items():
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                self.remove(container)
            except PermissionError:
                pass  # Another user's live build.


def _this_machine() -> str:
    """Process ids mean the same to everyone with this name."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"
