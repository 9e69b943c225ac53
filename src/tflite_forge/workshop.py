"""What stages work with: the settings, the cache, and an engine that starts only if needed."""

from __future__ import annotations

from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING

from tflite_forge.cache import Cache
from tflite_forge.settings import Settings

if TYPE_CHECKING:
    from tflite_forge.engine.client import Engine


class Workshop(ExitStack):
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings or Settings.from_environment()

    @cached_property
    def cache(self) -> Cache:
        cache = Cache(self.settings.cache)
        self.enter_context(cache.in_use())
        return cache

    @cached_property
    def engine(self) -> Engine:
        from tflite_forge.engine.discovery import find_engine, usual_sockets
        from tflite_forge.engine.private import private_engine

        running = find_engine(usual_sockets())
        engine = self.enter_context(closing(running) if running else private_engine(self.cache))
        engine.sweep()
        return engine
