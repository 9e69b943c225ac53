"""The Bazel builder's side: an HTTP cache."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes, urlsplit

from tflite_forge import archives, console
from tflite_forge.settings import Settings
from tflite_forge.sharing.interface import CACHE_FAILED, Shared, remote_cache

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

# native/bazel/bazelrc imports this.
OPTIONS = "sharing/bazelrc"
# Bazel may print its options, so it gets the password from a program.
CREDENTIALS = "sharing/credentials"
# Asks for an entry that no cache has. Like Bazel, it uses no proxy.
PROBE = """
import json, os, sys, urllib.error, urllib.request as web
request = web.Request(sys.argv[1] + "/ac/" + "0" * 64, headers=json.loads(os.environ["HEADERS"]))
try:
    web.build_opener(web.ProxyHandler({})).open(request, timeout=5)
except urllib.error.HTTPError as reply:
    sys.exit(0 if reply.code == 404 else f"HTTP status {reply.code}")
except OSError as error:
    sys.exit(str(getattr(error, "reason", error)))
"""
SUMMARY = re.compile(r"^INFO: \d+ process(?:es)?: (.*)\.$", re.MULTILINE)


def _split(address: str) -> tuple[str, dict[str, str]]:
    """The address without its user and password, and the header that carries them."""
    parts = urlsplit(address)
    login, _, host = parts.netloc.rpartition("@")
    token = base64.b64encode(unquote_to_bytes(login)).decode()
    headers = {"Authorization": f"Basic {token}"} if login else {}
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}", headers


def _answers(container: Container, url: str, headers: dict[str, str]) -> bool:
    """Bazel itself would wait for a silent server at every action."""
    environment = {"HEADERS": json.dumps(headers)}
    outcome = container.run(["python3", "-c", PROBE, url], seconds=30, environment=environment)
    if outcome.code != 0:
        reason = outcome.output.rpartition("\n")[2] or "timed out"
        console.warn(f"the remote cache at {url} cannot be used ({reason}); going on without it.")
    return outcome.code == 0


class BazelSharing:
    def __init__(self, settings: Settings) -> None:
        self._remote = remote_cache(settings, "Bazel", "http")
        if settings.helpers:
            console.warn("Bazel does not use TFLITE_FORGE_DISTCC; going on without it.")

    @property
    def needs_network(self) -> bool:
        return bool(self._remote)

    def prepare(self, container: Container, local_jobs: int) -> Shared:
        if self._remote:
            url, headers = _split(self._remote)
            if _answers(container, url, headers):
                reply = json.dumps({"headers": {name: [text] for name, text in headers.items()}})
                program = f"#!/bin/sh\ncat >/dev/null\necho '{reply}'\n"
                options = (
                    f"build --remote_cache={url} --remote_timeout=10 --remote_retries=0\n"
                    f"build --credential_helper=/work/{CREDENTIALS}\n"
                )
                container.put(
                    [
                        archives.Entry(OPTIONS, options.encode()),
                        archives.Entry(CREDENTIALS, program.encode(), True),
                    ]
                )
        return Shared(local_jobs, {})

    def report(self, container: Container, title: str, output: str) -> None:
        counts: Counter[str] = Counter()
        for summary in SUMMARY.findall(output):
            counts.update({kind: int(n) for n, kind in re.findall(r"(\d+) ([a-z -]+)", summary)})
        remote = counts["remote cache hit"]
        hits = counts["disk cache hit"] + remote
        if total := hits + counts["local"]:
            origin = f", {remote} of them from the remote cache" if remote else ""
            console.note(f"{title}: {hits} of {total} actions came from Bazel's cache{origin}")
        if self._remote and re.search(r"^WARNING: .*Remote Cache", output, re.MULTILINE):
            console.warn(CACHE_FAILED)
