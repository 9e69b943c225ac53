"""Whole networks: two generated ones, and the models in MediaPipe's wheel."""

import hashlib
import os
import zipfile
from pathlib import Path

import pytest

from tests.delegate.conformance.suite import assert_right, judge
from tflite_forge.models.networks import deeplab_v3, ssd_mobilenet_v1

MEDIAPIPE = "mediapipe==0.10.14"
MEDIAPIPE_SHA256 = "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"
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
        from tests.support.pythons import wheelhouse

        workshop = request.getfixturevalue("workshop")
        (wheel,) = wheelhouse(workshop, "3.11", "--no-deps", MEDIAPIPE).glob("*.whl")
    assert hashlib.sha256(wheel.read_bytes()).hexdigest() == MEDIAPIPE_SHA256

    def put(name):
        with zipfile.ZipFile(wheel) as archive:
            (member,) = (item for item in archive.namelist() if item.endswith(f"/{name}.tflite"))
            return board.machine.write(f"models/{name}.tflite", archive.read(member))

    return put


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


def test_the_cpu_kernel_for_selfie_segmentation_agrees_with_xnnpack(board, mediapipe):
    def scenario(h, model):
        accelerated = h.runtime.Interpreter(model)
        accelerated.allocate_tensors()
        h.check(accelerated, model)
        return True

    assert board.run(scenario, model=mediapipe("selfie_segmentation"))
