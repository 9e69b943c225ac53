"""What an interpreter runs on, and why."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import Any, Iterator, Sequence

from tflite_gpu._plugin import delegate_report
from tflite_gpu._runtime import describe
from tflite_gpu._setup import NAMES

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CpuOp:
    """An op that the GPU did not take. `graph` counts the graphs that the delegate was shown."""

    graph: int
    index: int
    op: str
    reason: str


@dataclass(frozen=True)
class PassedOver:
    what: str
    reason: str


@dataclass(frozen=True)
class Candidate:
    """How one back end fared when `device="auto"` tried it."""

    backend: str
    status: str
    reason: str = ""
    median_ms: float | None = None
    gpu: str = ""
    driver: str = ""


@dataclass(frozen=True)
class Report:
    device: str
    backend: str
    runtime: str
    num_threads: int
    total_ops: int
    gpu_ops: int = 0
    gpu: str | None = None
    driver: str | None = None
    software: bool = False
    precision: str | None = None
    cpu_ops: Sequence[CpuOp] = ()
    passed_over: Sequence[PassedOver] = ()
    retries: Sequence[str] = ()
    cache_hits: int = 0
    cache_misses: int = 0
    # "requested", "measured" or "remembered".
    choice: str = "requested"
    candidates: Sequence[Candidate] = ()

    def to_dict(self) -> dict[str, Any]:
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return {"version": FORMAT_VERSION, **fields}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @property
    def gpu_label(self) -> str:
        return f"{self.gpu}{', a software renderer' if self.software else ''}"

    def _rows(self) -> Iterator[tuple[str, str]]:
        if self.device == "gpu":
            yield "Device", f"GPU: {self.gpu_label}"
            yield "Back end", ", ".join(filter(None, (NAMES[self.backend], self.precision)))
            yield "Driver", str(self.driver)
        else:
            yield "Device", f"CPU, {self.num_threads} thread{'s' * (self.num_threads > 1)}"
        yield "Runtime", self.runtime
        yield "Ops on the GPU", f"{self.gpu_ops} of {self.total_ops}"
        by_reason: dict[str, list[str]] = {}
        for op in self.cpu_ops:
            by_reason.setdefault(op.reason, []).append(f"{op.op} #{op.index}")
        for reason, ops in by_reason.items():
            more = f" and {len(ops) - 6} more" if len(ops) > 6 else ""
            yield "On the CPU", f"{', '.join(ops[:6])}{more}: {reason}"
        for item in self.passed_over:
            yield "Passed over", f"{item.what}: {item.reason}"
        for retry in self.retries:
            yield "Retried", " ".join(retry.split())
        if self.device == "gpu":
            counts = f"hits {self.cache_hits}, misses {self.cache_misses}"
            yield "Kernel cache", counts if self.cache_hits or self.cache_misses else "not used"
        times = [f"{NAMES[c.backend]} {c.median_ms:.3g} ms" for c in self.candidates if c.median_ms]
        yield "Choice", self.choice + (f" ({', '.join(times)})" if times else "")

    def __str__(self) -> str:
        return "\n".join(f"{label:16}{text}" for label, text in self._rows())


def _passed_over(attempts: Sequence[dict[str, str]], route: str) -> Iterator[PassedOver]:
    """Leaves out absent libraries, and the dead ends in the library that did give the GPU."""
    for attempt in attempts:
        place, outcome = attempt["place"], attempt["outcome"]
        dead_end = place.partition(",")[0] == route.partition(",")[0]
        if "software renderer" in outcome or not (dead_end or outcome == "not installed"):
            yield PassedOver(place, outcome)


def gpu_report(runtime: ModuleType, delegate: Any, threads: int, total_ops: int = 0) -> Report:
    """`total_ops` stands in until the delegate has been shown a graph."""
    facts = delegate_report(delegate)
    graphs = facts["graphs"]
    parts = [part for graph in graphs for part in graph["partitions"]]
    device = parts[0]["device"] if parts else facts["device"]
    on_gpu = bool(parts) or not graphs
    return Report(
        device="gpu" if on_gpu else "cpu",
        backend=device["backend"] if on_gpu else "cpu",
        runtime=describe(runtime),
        num_threads=threads,
        total_ops=sum(graph["total_ops"] for graph in graphs) or total_ops,
        gpu_ops=sum(graph["gpu_ops"] for graph in graphs),
        gpu=device["name"],
        driver=device["driver"],
        software=device["software"],
        precision=" and ".join(sorted({part["precision"] for part in parts})) or None,
        cpu_ops=[
            CpuOp(number, op["index"], op["op"], op["reason"])
            for number, graph in enumerate(graphs)
            for op in graph["declined"]
        ],
        passed_over=list(_passed_over(facts["passed_over"], device["route"])),
        retries=[retry for graph in graphs for retry in graph["retries"]],
        cache_hits=sum(part["cache"] == "hit" for part in parts),
        cache_misses=sum(part["cache"] == "miss" for part in parts),
    )
