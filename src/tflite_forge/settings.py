"""Choices that belong to this PC and not to the project, read from the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from tflite_forge.errors import ConfigError

DISTCC_PORT = 3632
HOST = r"[A-Za-z0-9][A-Za-z0-9._-]*"
SERVER = rf"({HOST}|\[[0-9a-fA-F:]+\])(:\d+)?"
REMOTE_CACHE = re.compile(
    rf"redis://([^\s@|/]+@)?{SERVER}(/\d+)?/?"
    rf"|https?://([^\s@/?#\[\]:]+:[^\s@/?#\[\]]*@)?{SERVER}(/[A-Za-z0-9._~-]*)*"
)


@dataclass(frozen=True)
class Helper:
    """A machine that runs distcc's server."""

    host: str
    port: int
    jobs: int

    @classmethod
    def parse(cls, text: str) -> Helper:
        # distcc's own syntax is wider, and can name a command to run.
        match = re.fullmatch(rf"({HOST})(?::([1-9]\d*))?(?:/([1-9]\d*))?", text)
        if not match or int(match[2] or 0) > 0xFFFF:
            raise ConfigError(
                f"TFLITE_FORGE_DISTCC holds '{text}'.",
                "Give HOST[:PORT][/JOBS] for each machine, with spaces between them.",
            )
        return cls(match[1], int(match[2] or DISTCC_PORT), int(match[3] or 4))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}/{self.jobs}"


@dataclass(frozen=True)
class Settings:
    cache: Path
    mirror: str | None = None
    jobs: int | None = None
    # Holds the user's own targets/ and recipes.yaml.
    config: Path = Path()
    remote_cache: str | None = None
    helpers: tuple[Helper, ...] = ()
    # Whether to compile without the engine's compiler cache.
    cold: bool = False

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        cache = environment.get("TFLITE_FORGE_CACHE") or platformdirs.user_cache_dir("tflite-forge")
        jobs = environment.get("TFLITE_FORGE_JOBS", "")
        if jobs and not (jobs.isdecimal() and int(jobs) > 0):
            raise ConfigError(f"TFLITE_FORGE_JOBS is '{jobs}'.", "Set it to a number above 0.")
        config = Path(environment.get("TFLITE_FORGE_CONFIG", "")).expanduser()
        if environment.get("TFLITE_FORGE_CONFIG") and not any(
            (config / name).exists() for name in ("targets", "recipes.yaml")
        ):
            raise ConfigError(
                f"TFLITE_FORGE_CONFIG is {config.absolute()}, which holds neither targets/ nor "
                "recipes.yaml."
            )
        remote_cache = environment.get("TFLITE_FORGE_REMOTE_CACHE")
        if remote_cache and not REMOTE_CACHE.fullmatch(remote_cache):
            # The value may hold a password, so it is not shown.
            raise ConfigError(
                "TFLITE_FORGE_REMOTE_CACHE is neither a Redis nor an HTTP address.",
                "Set it to redis://[PASSWORD@]HOST[:PORT][/DATABASE] for CMake, or "
                "http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH] for Bazel.",
            )
        cold = environment.get("TFLITE_FORGE_COLD", "")
        if cold not in ("", "0", "1"):
            raise ConfigError(f"TFLITE_FORGE_COLD is '{cold}'.", "Set it to 1 or 0.")
        helpers = environment.get("TFLITE_FORGE_DISTCC", "").replace(",", " ").split()
        return cls(
            config=config,
            remote_cache=remote_cache or None,
            helpers=tuple(map(Helper.parse, helpers)),
            cold=cold == "1",
            cache=Path(cache).expanduser().resolve(),
            mirror=environment.get("TFLITE_FORGE_MIRROR") or None,
            jobs=int(jobs) if jobs else None,
        )


def proxy_variables() -> dict[str, str]:
    """This PC's proxy settings, for containers that use the network."""
    names = ("http_proxy", "https_proxy", "no_proxy")
    values = {name: os.environ.get(name) or os.environ.get(name.upper()) for name in names}
    return {name: value for name, value in values.items() if value}
