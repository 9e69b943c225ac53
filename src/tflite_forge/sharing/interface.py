"""What the compile stage asks of a build system's way to other machines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from tflite_forge import console
from tflite_forge.settings import Settings

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

CACHE_FAILED = "the remote cache did not answer, or refused us. That cost only time."


@dataclass(frozen=True)
class Shared:
    jobs: int
    environment: Mapping[str, str]


class Sharing(Protocol):
    @property
    def needs_network(self) -> bool: ...

    def prepare(self, container: Container, local_jobs: int) -> Shared: ...

    def report(self, container: Container, title: str, output: str) -> None:
        """Says what the caches gave. `output` is that of the builder's steps."""


def remote_cache(settings: Settings, builder: str, scheme: str) -> str | None:
    """The remote cache's address, if this builder speaks its protocol."""
    if not settings.remote_cache or settings.remote_cache.startswith(scheme):
        return settings.remote_cache
    console.warn(
        f"{builder} needs TFLITE_FORGE_REMOTE_CACHE to start with {scheme}://; going on without it."
    )
    return None
