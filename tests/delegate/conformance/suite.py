"""Sends cases to kit/runner.py on a board, and reads its verdicts."""

import itertools
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.delegate.board import PLUGIN
from tests.delegate.on_board.harness import STOCK_OPTIONS

SECONDS_FOR_A_CASE = 120
_numbers = itertools.count()
_equipped = set()


def _equip(machine):
    """Copies the kit and the model builder, which are plain Python."""
    if machine in _equipped:
        return
    _equipped.add(machine)
    for package in ("flatbuffers", "tflite", "tflite_forge"):
        machine.upload(Path(find_spec(package).origin).parent, f"conformance/{package}")
    machine.upload(Path(__file__).parent / "kit", "conformance/kit")


def judge(board, cases, seconds=SECONDS_FOR_A_CASE, workers=0, **options):
    """A Verdict for each case, in order. By default there is a worker for each core."""
    _equip(board.machine)
    cases, options = list(cases), {**board.defaults, **options}
    if board.stock:
        options = dict(STOCK_OPTIONS.get(item, item) for item in options.items())
    job = {
        "cases": cases,
        "plugin": board.plugin or f"{board.files}/{PLUGIN}",
        "options": options,
        "stock": board.stock,
        "seconds": seconds,
        "workers": workers,
    }
    path = board.machine.write(f"jobs/cases-{next(_numbers)}.json", json.dumps(job).encode())
    equipped = board.but(seconds=int(seconds * len(cases)) + 600).env(
        PYTHONPATH=f"{board.environment['PYTHONPATH']}:{board.machine.root}/conformance",
        OPENBLAS_NUM_THREADS=1,
    )
    result = equipped.command(board.python, "-m", "kit.runner", path)
    assert result.code == 0, result.output[-5000:]
    lines = [line.partition("VERDICT ")[2] for line in result.output.splitlines()]
    found = {item["case"]: Verdict(item) for item in map(json.loads, filter(None, lines))}
    return [found[case] for case in cases]


@dataclass(frozen=True)
class Verdict:
    facts: dict

    @property
    def case(self):
        return self.facts["case"]

    @property
    def status(self):
        """ok, wrong, error, crash or timeout."""
        return self.facts["status"]

    @property
    def right(self):
        return self.status == "ok"

    @property
    def declined(self):
        return [op for graph in self.facts.get("graphs", ()) for op in graph["declined"]]

    @property
    def partitions(self):
        return [part for graph in self.facts.get("graphs", ()) for part in graph["partitions"]]

    def __str__(self):
        facts = self.facts
        lines = [
            f"{self.case} ({facts.get('flavor')}): {self.status} on the {facts['stage'].upper()}; "
            + facts["detail"],
            facts.get("description", ""),
            *(f"on the CPU: {op['op']}: {op['reason']}" for op in self.declined),
        ]
        return "\n".join(filter(None, lines))


def assert_right(verdicts):
    failed = [verdict for verdict in verdicts if not verdict.right]
    shown = "\n\n".join(map(str, failed[:20]))
    assert not failed, f"{len(failed)} of {len(verdicts)} models failed:\n\n{shown}"
