"""Seeded property tests: whatever kit/generate.py makes, the delegate gives the CPU's answer."""

import json
from pathlib import Path

import pytest

from tests.delegate.conformance.kit.faults import FAULTS
from tests.delegate.conformance.suite import assert_right, judge

# Each route has seeds of its own, so that a quick run sees more models in all.
SAMPLES = {
    "cl": range(60),
    "gl": range(100, 184),
    "mali-t860": range(200, 224),
    "mali-g52": range(300, 324),
    "mali-g610": range(400, 424),
}


def run(request, route, label, sample, **options):
    name, board = route
    seeds = request.config.getoption("--seeds") or sample
    verdicts = judge(board, seeds, **options)
    if folder := request.config.getoption("--verdicts"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(verdict.facts) + "\n" for verdict in verdicts)
        Path(folder, f"{name}-{label}-{seeds[0]}.jsonl").write_text("".join(lines))
    return verdicts


def drifted(verdict):
    """Each 8-bit op may round one step from the CPU, and a chain of them can add that up."""
    facts = verdict.facts
    chained = "int8" in facts.get("flavor", "") and len(facts.get("ops", ())) > 1
    return chained and verdict.status == "wrong" and facts["share"] <= 2


def assert_conform(verdicts):
    rare = sum(map(drifted, verdicts)) <= len(verdicts) // 500
    assert_right([verdict for verdict in verdicts if not (rare and drifted(verdict))])


def test_in_fp32(request, route):
    verdicts = run(request, route, "fp32", SAMPLES[route[0]])
    assert_conform(verdicts)
    # Declining is no way to be right. The rest mostly hold an op that is there to split them.
    assert sum(verdict.facts["whole"] for verdict in verdicts) >= 0.8 * len(verdicts)
    assert not [verdict.facts for verdict in verdicts if "building with" in str(verdict.facts)]
    assert {part["device"]["backend"] for v in verdicts for part in v.partitions} == {
        route[1].defaults["backend"]
    }


def test_in_fp16(request, route):
    assert_conform(run(request, route, "fp16", SAMPLES[route[0]][:12], precision="fp16"))


def test_xnnpack_agrees_with_the_builtin_kernels(request, board):
    # An unread op, a slice out of range, a SUM that keeps its axes, and two negative paddings.
    sample = [36, 527, 1327, 1934, 2860, *range(2000, 2400)]
    verdicts = run(request, ("xnnpack", board), "fp32", sample, backend="xnnpack")
    assert_conform(verdicts)
    assert sum(verdict.facts["whole"] for verdict in verdicts) >= 0.2 * len(verdicts)


@pytest.mark.mesa
@pytest.mark.long
def test_nothing_that_upstream_runs_right_is_lost(request, board, stock, backend):
    route = (backend, board)
    ours = run(request, route, "lost", range(1000, 1500), backend=backend)
    partly = {verdict.case: verdict for verdict in ours if not verdict.facts["whole"]}
    theirs = judge(stock, partly, backend=backend)
    lost = [str(partly[v.case]) for v in theirs if v.right and v.facts["whole"]]
    assert not lost, "\n\n".join(lost)


@pytest.mark.mesa
def test_a_sample_under_qemu(arm_board, backend):
    cases = ["int8_pad_value", *{"cl": (7, 5), "gl": (2, 8, 11)}[backend]]
    verdicts = judge(arm_board, cases, seconds=600, workers=1, backend=backend)
    assert_right(verdicts)
    assert all(verdict.partitions for verdict in verdicts)


@pytest.mark.mesa
@pytest.mark.long
def test_the_faults_under_qemu(arm_board, backend):
    assert_right(judge(arm_board, FAULTS, seconds=900, backend=backend))
