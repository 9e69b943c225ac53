import pytest

from tflite_forge.bench.portable.inference import Race
from tflite_forge.bench.portable.rows import Row, Table, geometric_mean


def test_the_ratio_is_the_median_of_each_rounds_own():
    row = Row("x", "ms", [1, 6, 30], [4, 12, 20], goal=0.5)
    assert row.cells() == ("x", "6.00 ms", "12.0 ms", "0.500x", "0.250 to 1.50", "0.5x met")


def test_a_missed_goal_and_a_lone_run_are_called_so():
    assert Row("x", "s", [1200], [2000], 0.5).cells()[1:] == (
        *("1200 s", "2000 s", "0.600x", "one run", "0.5x MISSED"),
    )


def test_one_baseline_serves_every_round():
    assert Row("x", "s", [1, 2], [10]).ratios == [0.1, 0.2]


def test_a_geometric_mean_gives_each_model_the_same_weight():
    rows = [Row("a", "ms", [1, 1], [4, 1]), Row("b", "ms", [100, 100], [100, 100])]
    assert geometric_mean("all", rows, None).ratios == pytest.approx([0.5, 1])


def test_one_slow_model_is_marked_though_the_mean_is_good():
    def runs(ours, theirs):
        return [[{"latency": ours}], [{"latency": theirs}]]

    done = Race({"fast": runs(0.001, 0.004), "slow": runs(0.011, 0.010)})
    lines = Table("T", done.rows("latency", "Latency", 0.8)).text().splitlines()[3:]
    assert [line.split()[-2:] for line in lines] == [
        ["0.8x", "met"],
        ["1.05x", "met"],
        ["1.05x", "MISSED"],
    ]
