"""A compile that goes on from a kept build tree gives what one from nothing gives."""

import re
from contextlib import contextmanager
from dataclasses import replace

import pytest

from tests.integration.engines import api_of
from tflite_forge import build_tree, images
from tflite_forge.builders.cmake import CMake
from tflite_forge.plan import make_plans

KEPT = "going on from the last compile's build tree"
PATCH = "patches/tensorflow/9999-change-the-version.patch"
TEXT = """Change the version

A header that one file includes.

Upstream: not applicable

--- a/tensorflow/core/public/version.h
+++ b/tensorflow/core/public/version.h
@@ -24,1 +24,1 @@
-#define TF_MINOR_VERSION 14
+#define TF_MINOR_VERSION 71
"""


def volume_of(**recipe):
    (plan,) = make_plans("x86_64")
    return build_tree.volume_for(
        replace(plan, recipe=plan.recipe.model_copy(update=recipe)), CMake()
    )


@contextmanager
def holding_the_tree(workshop):
    name = volume_of(name="small", artifacts=("plugin",))
    image = images.builder_image(make_plans("x86_64")[0]).tag
    with workshop.engine.container(image, volumes={name: "/work"}, name=name) as container:
        yield container


def build(checkout):
    """How many files were compiled in a kept tree, or None if there was none."""
    checkout.forget("compiled")
    output = checkout.run(*checkout.SMALL)
    count = re.search(r"of (\d+) files came from ccache", output)
    return (int(count[1]) if count else 0) if KEPT in output else None


@pytest.fixture
def small(checkout):
    checkout.shrink()
    (checkout.root / PATCH).write_text(TEXT)
    build(checkout)
    return checkout


def test_an_edit_compiles_only_what_it_affects(small):
    first = small.small_library()
    assert b"2.71.1" in first

    # Neither the file's size nor its time tells of these.
    small.replace(PATCH, " 71", " 72")
    assert build(small) == 1
    assert b"2.72.1" in small.small_library()
    small.replace(PATCH, " 72", " 71")
    assert build(small) == 1
    assert small.small_library() == first

    small.append("native/cmake/plain.cc", "int added = mistake;\n")
    assert "undeclared identifier 'mistake'" in small.run(*small.SMALL, code=1)
    small.replace("native/cmake/plain.cc", "mistake", "1")
    assert build(small) == 1
    kept = small.small_library()
    small.environment["TFLITE_FORGE_COLD"] = "1"
    assert build(small) is None
    assert small.small_library() == kept != first


def test_other_changes_start_from_the_sources(small):
    (small.root / PATCH).unlink()
    assert build(small) is None
    assert b"2.14.1" in small.small_library()
    # CMake would keep the flags that it found first.
    small.replace("native/cmake/toolchain.cmake", "-fdata-sections", "-fdata-sections -DOTHER")
    assert build(small) is None
    assert "-DOTHER" in next(small.cache.glob("compiled/*/flags.txt")).read_text()


@pytest.mark.parametrize(
    "damage",
    [
        # As if the clock had gone back since.
        "find build -type f -exec touch --date=tomorrow {} +",
        # As a killed compile leaves it.
        f"rm {build_tree.RECORD}",
        f"truncate --size=20 {build_tree.RECORD}",
    ],
)
def test_a_doubtful_tree_is_not_used(small, workshop, damage):
    with holding_the_tree(workshop) as container:
        assert container.run(["sh", "-c", damage], seconds=60).code == 0
    small.replace(PATCH, " 71", " 72")
    assert build(small) is None
    assert b"2.72.1" in small.small_library()


def test_one_build_at_a_time_has_the_tree(small, workshop):
    small.replace(PATCH, " 71", " 72")
    with holding_the_tree(workshop) as container, api_of(workshop.engine.address) as api:
        assert build(small) is None
        assert b"2.72.1" in small.small_library()
        # As after a restart of the engine. Its owner lives, so no sweep removes it.
        api.stop(container.id, timeout=0)
        assert build(small) == 1


@pytest.mark.long
def test_edits_to_tensorflow_give_the_files_of_a_new_tree(checkout, workshop):
    checkout.forget("compiled")
    checkout.run()
    patches = "patches/tensorflow"
    (pool,) = checkout.root.glob(f"{patches}/0015-*")
    checkout.replace(pool, "3.402823466e38f", "3.402823465e38f")
    (matmul,) = checkout.root.glob(f"{patches}/0010-*")
    checkout.replace(matmul, "+  if (!adj_x &&", "+  if (adj_x == false &&")
    # A script reads this file for the plugin.
    (register,) = checkout.root.glob(f"{patches}/0009-*")
    line = "AddBuiltin(BuiltinOperator_BITCAST, Register_BITCAST(), 1, 9);"
    checkout.replace(register, "+  AddCustom(", f"+  {line} AddCustom(")
    assert KEPT in checkout.run()
    kept = checkout.delivered()

    checkout.forget("compiled", "packages")
    workshop.engine.remove_volume(volume_of())
    assert KEPT not in checkout.run()
    assert checkout.delivered() == kept
