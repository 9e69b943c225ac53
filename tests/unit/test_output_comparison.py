"""When tflite_gpu takes a GPU's output to be right."""

import numpy as np
import pytest

from tflite_gpu._compare import Output, compare

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("gpu", "cpu", "zero_point", "agrees"),
    [
        ([100.05, 0.05], [100.0, 0.0], None, True),
        ([100.0, 0.2], [100.0, 0.0], None, False),
        ([0.0, 0.0], [1e-6, 2e-6], None, False),
        ([0.5, 0.0], [0.0, 0.0], None, False),
        ([1.0, NAN], [1.0, 2.0], None, False),
        ([1.0, INF], [1.0, 2.0], None, False),
        ([1.0, 5.0], [1.0, NAN], None, True),
        ([NAN], [NAN], None, False),
        ([[1.0, 2.0]], [1.0, 2.0], None, False),
        ([], [], None, True),
        ([5001, 2], [5000, 2], None, False),
        ([b"a"], [b"b"], None, False),
        (np.uint8([199, 129]), np.uint8([200, 128]), 128, True),
        (np.uint8([255, 128]), np.uint8([0, 128]), 128, False),
    ],
)
def test_one_output(gpu, cpu, zero_point, agrees):
    actual, expected = ([Output("y", [np.asarray(v)], zero_point)] for v in (gpu, cpu))
    assert [difference.agrees for difference in compare(actual, expected, 1e-3)] == [agrees]


def test_every_run_and_every_signature_counts():
    one, two = np.ones(2), np.full(2, 2.0)
    expected = [Output("y", [one, two]), Output("y", [one]), Output("y", [one], None, "other")]
    actual = [Output("y", [one, one]), Output("y", [one])]
    differences = compare(actual, expected, 1e-3)
    assert [difference.agrees for difference in differences] == [False, True, False]
    assert str(differences[2]) == "other/y: the GPU failed to compute it"
