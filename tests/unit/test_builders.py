"""What each builder takes, and what sets off its compile."""

import shutil

import pytest

from tflite_forge import project
from tflite_forge.builders.cmake import CMake
from tflite_forge.compiler import compile_key
from tflite_forge.plan import make_plans
from tflite_forge.settings import Settings
from tflite_forge.sharing import sharing_for

BUILDERS = ("cmake", "bazel")


def test_only_a_bazel_build_has_bazels_inputs():
    cmake, bazel = (make_plans("rk3399", builder=name)[0] for name in BUILDERS)
    extra = set(bazel.inputs) - set(cmake.inputs)
    assert extra == {item for item in bazel.inputs if item.folder in ("bazel", "skylib")} != set()
    assert set(bazel.compile_inputs) == set(cmake.compile_inputs) | extra


@pytest.mark.parametrize(
    ("folder", "affected"), [("bazel", {"bazel"}), ("cmake", {"cmake"}), ("plugin", {*BUILDERS})]
)
def test_a_builders_own_files_are_in_no_other_key(tmp_path, folder, affected):
    shutil.copytree(project.ROOT / "native", tmp_path / "native")
    for name in ("docker", "patches", "recipes.yaml", "targets"):
        (tmp_path / name).symlink_to(project.ROOT / name)

    def keys():
        return {b: compile_key(make_plans("rpi5", builder=b, root=tmp_path)[0]) for b in BUILDERS}

    before = keys()
    (tmp_path / "native" / folder / "new.txt").touch()
    assert {name for name, key in keys().items() if key != before[name]} == affected


@pytest.mark.parametrize(
    ("builder", "variable", "value", "warning"),
    [
        ("cmake", "REMOTE_CACHE", "redis://secret@host", ""),
        ("bazel", "REMOTE_CACHE", "https://me:secret@[::1]:8080/a/b/", ""),
        ("cmake", "REMOTE_CACHE", "http://me:secret@host", "to start with redis://"),
        ("bazel", "REMOTE_CACHE", "redis://secret@host", "to start with http://"),
        ("bazel", "DISTCC", "host", "does not use TFLITE_FORGE_DISTCC"),
    ],
)
def test_a_server_for_the_other_builder_opens_no_network(capsys, builder, variable, value, warning):
    sharing = sharing_for(builder, Settings.from_environment({f"TFLITE_FORGE_{variable}": value}))
    said = capsys.readouterr().err
    assert sharing.needs_network == (not warning) == (not said)
    assert warning in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("name", "line", "followed"),
    [
        ("native/plugin/delegate.h", b"#include <map>", True),
        ("inputs/tensorflow/tensorflow/lite/kernels/conv.cc", b"int more;", True),
        ("inputs/tensorflow/tensorflow/lite/kernels/conv.cc", b'#include "eigen_support.h"', False),
        ("inputs/tensorflow/tensorflow/lite/CMakeLists.txt", b"set(A 1)", False),
        ("inputs/xnnpack/src/init.c", b"int more;", False),
        ("native/plugin/exports.map", b"more;", False),
    ],
)
def test_a_kept_tree_follows_no_edit_that_cmake_would_have_to_see(name, line, followed):
    before, after = (CMake().layout_in(name, b"#pragma once\n" + more) for more in (b"", line))
    assert (before == after) == followed
