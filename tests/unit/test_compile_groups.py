"""Which files CMake is told to keep out of its groups."""

from dataclasses import replace

from tflite_forge.builders.cmake import CMake
from tflite_forge.patches import Patch
from tflite_forge.plan import make_plans


def alone(plan):
    (option,) = (w for w in CMake().steps(plan, 1)[0].command if "FORGE_ALONE" in w)
    return set(option.partition("=")[2].split(";"))


def test_a_patched_file_is_alone_and_an_odd_name_stays_out_of_cmake():
    (plan,) = make_plans("x86_64")
    text = "+++ b/src/mine.c\t2026-01-01\n+++ b/${x};y.c\n"
    patched = replace(plan, patches=(*plan.patches, Patch("xnnpack", "0001-a.patch", text)))
    assert "tensorflow/tensorflow/lite/kernels/conv.cc" in alone(plan)
    assert alone(patched) - alone(plan) == {"xnnpack/src/mine.c"}


def test_stock_has_the_same_groups():
    assert alone(make_plans("x86_64", "stock")[0]) == alone(make_plans("x86_64")[0])


def test_every_file_of_a_users_own_tree_is_alone(tmp_path):
    (plan,) = make_plans("x86_64")
    own = plan.inputs[0].model_copy(update={"path": tmp_path})
    assert "tensorflow" in alone(replace(plan, inputs=(own, *plan.inputs[1:]))) - alone(plan)
