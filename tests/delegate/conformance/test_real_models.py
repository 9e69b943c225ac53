"""Whole networks: two generated ones, and the models in MediaPipe's wheel."""

import os
from pathlib import Path

import pytest

from tests.delegate.conformance.suite import assert_right, judge
from tflite_forge.models.mediapipe import REQUIREMENT, read_models
from tflite_forge.models.networks import deeplab_v3, ssd_mobilenet_v1

QUICK = ("face_detection_short_range", "selfie_segmentation")
SLOW = (
    *("face_detection_full_range_sparse", "face_landmark", "hand_landmark_full"),
    *("hand_landmark_lite", "hand_recrop", "iris_landmark", "palm_detection_full"),
    *("palm_detection_lite", "pose_detection", "pose_landmark_full"),
    "selfie_segmentation_landscape",
)


@pytest.fixture(scope="session")
def mediapipe(request, board):
    """Puts a model on the board. MEDIAPIPE_WHEEL serves a machine that has no network."""
    if "MEDIAPIPE_WHEEL" in os.environ:
        wheel = Path(os.environ["MEDIAPIPE_WHEEL"])
    else:
        from tflite_forge.pythons import wheelhouse

        workshop = request.getfixturevalue("workshop")
        (wheel,) = wheelhouse(workshop, "3.11", "--no-deps", REQUIREMENT).glob("*.whl")
    models = read_models(wheel)
    return lambda name: board.machine.write(f"models/{name}.tflite", models[name])


def declined_ops(board, model, backend):
    (verdict,) = judge(board, [model], seconds=600, backend=backend)
    assert_right([verdict])
    return [op["op"] for op in verdict.declined]


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(n, marks=pytest.mark.long) for n in SLOW)])
def test_mediapipe(board, mediapipe, backend, name):
    assert declined_ops(board, mediapipe(name), backend) == []


def test_a_missing_custom_op_is_named(board, mediapipe):
    def scenario(h, model):
        return h.error_of(h.open, model, h.delegate())

    error = board.run(scenario, model=mediapipe("face_landmark_with_attention"))
    assert "Landmarks2TransformMatrix" in error


@pytest.mark.long
def test_ssd_mobilenet(board, backend):
    model = board.model(ssd_mobilenet_v1())
    assert declined_ops(board, model, backend) == ["CUSTOM TFLite_Detection_PostProcess"]


@pytest.mark.long
def test_deeplab(board, backend):
    assert declined_ops(board, board.model(deeplab_v3()), backend) == []


def test_the_tensors_of_a_sparse_model_can_be_listed(board, mediapipe):
    def scenario(h, model):
        details = h.open(model).get_tensor_details()
        return sum(bool(item["sparsity_parameters"]) for item in details)

    assert board.run(scenario, model=mediapipe("face_detection_full_range_sparse")) > 0


@pytest.mark.parametrize("name", [*QUICK, *SLOW])
def test_xnnpack_agrees_with_the_builtin_kernels(board, mediapipe, name):
    assert_right(judge(board, [mediapipe(name)], backend="xnnpack"))
