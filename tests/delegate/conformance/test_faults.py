"""Each known kind of fault: right and wholly on the GPU with our plugin, unlike upstream's."""

import pytest

from tests.delegate.conformance.kit.faults import FAULTS, UPSTREAM_FAULTS
from tests.delegate.conformance.suite import assert_right, judge


@pytest.fixture(scope="module")
def verdicts(route):
    return {verdict.case: verdict for verdict in judge(route[1], FAULTS)}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(verdicts, name):
    verdict = verdicts[name]
    assert_right([verdict])
    assert tuple(op["op"] for op in verdict.declined) == FAULTS[name].on_cpu, str(verdict)
    assert verdict.facts["whole"] == (not verdict.declined)


@pytest.mark.mesa
@pytest.mark.long
def test_upstream_has_each_fault(stock):
    both = zip(*(judge(stock, UPSTREAM_FAULTS, backend=name) for name in ("cl", "gl")), strict=True)
    sound = [pair[0].case for pair in both if all(v.right and v.facts["whole"] for v in pair)]
    assert not sound


@pytest.mark.mesa
def test_the_suite_tells_each_way_of_failing(stock, plain_board):
    cases = ["layer_norm", "conv_run_time_bias", "sub_itself", "add_plane"]
    statuses = [verdict.status for verdict in judge(stock, cases, backend="cl")]
    assert statuses == ["wrong", "crash", "error", "ok"]
    assert judge(plain_board, ["layer_norm"], seconds=0.01)[0].status == "timeout"
