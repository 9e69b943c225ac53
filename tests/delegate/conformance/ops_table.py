"""Writes docs/ops.md from saved verdicts: python -m tests.delegate.conformance.ops_table FOLDER."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

BACKENDS = {"cl": "OpenCL", "gl": "OpenGL ES"}
KINDS = ("float", "8-bit")
# These say something of the op's place in its graph, and nothing of the op.
INCIDENTAL = ("max_delegated_partitions", "nothing reads its result")
NEVER = "Operation is not supported."

HEAD = """\
# Ops on the GPU

Generated from the conformance suite's results for {models:,} models that matched the CPU;
[accuracy.md](accuracy.md#running-the-suite) says how. A cell gives how many of the generated
instances the GPU took, of how many. A dash means that none was generated, mostly because the CPU
has no such kernel.

The GPU also takes `LSTM`, `DENSIFY` and the custom ops `Convolution2DTransposeBias`,
`MaxPoolingWithArgmax2D`, `MaxUnpooling2D` and `Resampler`, which have tests of their own. Any other
op runs on the CPU.

"""


def _outcomes(verdict):
    """Each op's name, its kind, and why it stayed on the CPU if it did."""
    reasons = {op["index"]: op["reason"] for op in verdict["graphs"][0]["declined"]}
    kind = KINDS[verdict["flavor"] in ("int8", "uint8")]
    for index, name in enumerate(verdict["ops"]):
        reason = reasons.get(index, "")
        if not any(text in reason for text in INCIDENTAL):
            built = not reason.startswith("building with")
            yield name, kind, reason if built else "the driver's compiler failed"


def page(verdicts):
    right = [verdict for verdict in verdicts if verdict["status"] == "ok"]
    drawn, taken, reasons = Counter(), Counter(), defaultdict(set)
    for verdict in right:
        for name, kind, reason in _outcomes(verdict):
            cell = name, verdict["device"]["backend"], kind
            drawn[cell] += 1
            taken[cell] += not reason
            reasons[name].add(reason)
    columns = [(backend, kind) for backend in BACKENDS for kind in KINDS]
    rows = [["Op", *(f"{BACKENDS[b]}, {kind}" for b, kind in columns), "Why any stayed on the CPU"]]
    rows.append(["---"] * len(rows[0]))
    for name in sorted(name for name in reasons if NEVER not in reasons[name]):
        cells = [(name, *column) for column in columns]
        counts = [f"{taken[cell]} / {drawn[cell]}" if drawn[cell] else "-" for cell in cells]
        rows.append([f"`{name}`", *counts, "; ".join(sorted(filter(None, reasons[name])))])
    return HEAD.format(models=len(right)) + "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.jsonl"))
    if not files:
        sys.exit(f"{sys.argv[1]} has no verdicts; pytest --verdicts writes them.")
    lines = [line for file in files for line in file.read_text().splitlines()]
    Path(__file__).parents[3].joinpath("docs/ops.md").write_text(page(map(json.loads, lines)))
