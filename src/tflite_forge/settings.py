"""Choices that belong to this PC and not to the project, read from the environment."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from tflite_forge.errors import ConfigError


@dataclass(frozen=True)
class Settings:
    cache: Path
    mirror: str | None = None
    jobs: int | None = None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        cache = environment.get("TFLITE_FORGE_CACHE") or platformdirs.user_cache_dir("tflite-forge")
        jobs = environment.get("TFLITE_FORGE_JOBS", "")
        if jobs and not (jobs.isdecimal() and int(jobs) > 0):
            raise ConfigError(f"TFLITE_FORGE_JOBS is '{jobs}'.", "Set it to a number above 0.")
        return cls(
            cache=Path(cache).expanduser().resolve(),
            mirror=environment.get("TFLITE_FORGE_MIRROR") or None,
            jobs=int(jobs) if jobs else None,
        )


def proxy_variables() -> dict[str, str]:
    """This PC's proxy settings, for containers that use the network."""
    names = ("http_proxy", "https_proxy", "no_proxy")
    values = {name: os.environ.get(name) or os.environ.get(name.upper()) for name in names}
    return {name: value for name, value in values.items() if value}
