"""Installs a build on a board, has `tflite-gpu` judge it there, and keeps the verdict."""

from __future__ import annotations

import io
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tflite_forge import archives, console, deliver, ssh
from tflite_forge.cache import Cache, sha256_of
from tflite_forge.errors import CommandError, ConfigError, ForgeError
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.networks import mobilenet_v1
from tflite_forge.plan import Plan

DEFAULT_MODEL = "mobilenet_v1_seeded.tflite"
BAD_INPUT = 2
MEANINGS = {1: "found a fault", BAD_INPUT: "cannot run", 3: "found no GPU to use"}


@dataclass(frozen=True)
class Deployment:
    host: str
    model: Path | None
    # On the board, from the user's home.
    venv: str
    # On this PC: wheels for a board with no network.
    offline: Path | None
    ssh_config: Path | None
    keep_runtime: bool
    allow_software: bool


class Verdict(BaseModel):
    """What a `tflite-gpu` command prints with --json. Its other fields are kept as they are."""

    model_config = ConfigDict(extra="allow")

    command: str
    exit_code: int
    text: list[str]


class BoardReport(BaseModel):
    version: Literal[1] = 1
    target: str
    host: str
    time: datetime
    # The SHA-256 of each.
    wheels: dict[str, str]
    results: list[Verdict]


def _model(path: Path | None) -> archives.Entry:
    if path is None:
        return archives.Entry(f"model/{DEFAULT_MODEL}", serialize(mobilenet_v1()))
    if not path.is_file():
        raise ConfigError(f"The model {path} is not a file.")
    return archives.Entry(f"model/{path.name}", path.read_bytes())


def _offline_wheels(folder: Path | None) -> list[archives.Entry]:
    if folder is None:
        return []
    wheels = sorted(folder.glob("*.whl"))
    if not wheels:
        raise ConfigError(f"There are no wheels in {folder}.", "Fill it with `pip download`.")
    return [archives.Entry(f"offline/{wheel.name}", wheel.read_bytes()) for wheel in wheels]


def _succeed(what: str, reply: ssh.Reply) -> str:
    if reply.code != 0:
        last = "\n".join(reply.errors.splitlines()[-6:])
        raise CommandError(f"{what} failed on the board with exit status {reply.code}:\n{last}")
    return reply.output.rstrip("\n")


@contextmanager
def _copied(board: ssh.Connection, entries: Sequence[archives.Entry]) -> Iterator[str]:
    """A temporary folder on the board that holds `entries`."""
    folder = _succeed("mktemp", board.run(["mktemp", "-d", "-t", "tflite-forge.XXXXXX"]))
    try:
        tar = io.BytesIO()
        archives.write_tar(tar, entries)
        console.note(f"Copying {tar.tell() / 1e6:.1f} MB to {board.address}")
        _succeed("Copying", board.run(["tar", "-xof", "-"], folder, tar.getvalue()))
        yield folder
    finally:
        with suppress(ssh.SshError):
            board.run(["rm", "-rf", "--", folder])


def _install(cache: Cache, board: ssh.Connection, folder: str, job: Deployment) -> str:
    """Returns the path of the virtual environment."""
    home = _succeed("pwd", board.run(["pwd"]))
    venv = posixpath.join(home, job.venv.removeprefix("~/"))
    command = ["sh", "install.sh", "--venv", venv]
    command += ["--offline", "offline"] if job.offline else []
    command += ["--keep-runtime"] if job.keep_runtime else []
    with cache.activity(f"Install on {job.host}") as activity:
        reply = board.run(command, folder)
        activity.log(f"{reply.output}\n{reply.errors}")
        _succeed("install.sh", reply)
    return venv


def _verdicts(
    cache: Cache, board: ssh.Connection, folder: str, venv: str, model: str, job: Deployment
) -> Iterator[Verdict]:
    for name in ("doctor", "verify", "bench"):
        command = [f"{venv}/bin/python", "-m", "tflite_gpu", name, "--json"]
        command += ["--allow-software"] if job.allow_software else []
        command += [] if name == "doctor" else ["--", model]
        with cache.activity(f"tflite-gpu {name} on {job.host}") as activity:
            reply = board.run(command, f"{folder}/model")
            activity.log(f"{reply.output}\n{reply.errors}")
            try:
                verdict = Verdict.model_validate(json.loads(reply.output))
            except (json.JSONDecodeError, ValidationError):
                _succeed(f"tflite-gpu {name}", reply)
                raise CommandError(f"tflite-gpu {name} gave no report.") from None
        yield verdict
        console.say("\n".join([*(verdict.text or [reply.errors]), ""]))
        if verdict.exit_code == BAD_INPUT:
            return


def _report_path(files: Path, report: BoardReport) -> Path:
    """Not inside `files`, which the next build replaces."""
    name = re.sub(r"[^\w.]+", "-", report.host.rpartition("@")[2])
    return files.with_name(f"{files.name}-reports") / f"{name}-{report.time:%Y%m%d-%H%M%S}.json"


def _save(report: BoardReport, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    staged = path.with_suffix(".new")
    staged.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    staged.replace(path)


def deploy(cache: Cache, plans: Sequence[Plan], dist: Path, job: Deployment) -> None:
    """Raises unless the board's GPU works and agrees with its CPU."""
    if len(plans) != 1:
        raise ConfigError("A board takes one target.", "Give --target one name.")
    files = dist / plans[0].target.name
    with ssh.connect(job.host, job.ssh_config) as board:
        deliver.verify(files)
        wheels = sorted(files.glob("*.whl"))
        needed = [
            *wheels,
            *(files / n for n in ("install.sh", deliver.MANIFEST, deliver.CHECKSUMS)),
        ]
        model = _model(job.model)
        entries = [archives.Entry(path.name, path.read_bytes()) for path in needed]
        report = BoardReport(
            target=files.name,
            host=job.host,
            time=datetime.now(timezone.utc).replace(microsecond=0),
            wheels={wheel.name: sha256_of(wheel) for wheel in wheels},
            results=[],
        )
        path = _report_path(files, report)
        with _copied(board, [*entries, model, *_offline_wheels(job.offline)]) as folder:
            venv = _install(cache, board, folder, job)
            try:
                name = posixpath.basename(model.name)
                for verdict in _verdicts(cache, board, folder, venv, name, job):
                    # After each, since a GPU driver can take the whole board down.
                    report.results.append(verdict)
                    _save(report, path)
            finally:
                if path.exists():
                    console.say(f"Installed in {venv} on {job.host}. The report is {path}")
    failures = [
        f"{verdict.command} {MEANINGS.get(verdict.exit_code, 'failed')}"
        for verdict in report.results
        if verdict.exit_code
    ]
    if failures:
        raise ForgeError(f"On {job.host}, {', '.join(failures)}.", "The details are above.")
