import difflib

import pytest

from tflite_forge import project
from tflite_forge.errors import PatchError
from tflite_forge.patches import Patch, apply_series, load_series

HEADER = "Change a line\n\nBecause it is wrong.\n\nUpstream: not submitted\n\n"
OLD = "".join(f"line {n}\n" for n in range(30))
NEW = OLD.replace("line 4\n", "four\nand more\n").replace("line 20\n", "")


def diff(old, new, name="f.cc"):
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), "a/f.cc", f"b/{name}")
    return Patch("source", "0001-change.patch", HEADER + "".join(lines))


def apply(content, *patches):
    return apply_series(patches, {"f.cc": content.encode()}.get)["f.cc"].decode()


def test_applies_every_hunk():
    assert apply(OLD, diff(OLD, NEW)) == NEW


def test_a_later_patch_sees_the_earlier_ones_result():
    assert apply(OLD, diff(OLD, NEW), diff(NEW, NEW + "end\n")) == NEW + "end\n"


def test_follows_lines_that_have_moved():
    assert apply("new\n" * 5 + OLD, diff(OLD, NEW)) == "new\n" * 5 + NEW


@pytest.mark.parametrize("outermost_context", ["line  17\n", "line 17 \n", ""])
def test_allows_no_fuzz(outermost_context):
    with pytest.raises(PatchError, match=r"0001-change.patch does not apply: hunk 2 .* of f.cc"):
        apply(OLD.replace("line 17\n", outermost_context), diff(OLD, NEW))


def test_refuses_to_guess_between_two_places():
    with pytest.raises(PatchError, match="several places"):
        apply("moved\n" + OLD + OLD, diff(OLD, NEW))


def test_adds_a_file_with_no_final_newline():
    text = "--- /dev/null\n+++ b/new.h\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n"
    assert apply_series([Patch("s", "n", HEADER + text)], {}.get) == {"new.h": b"x"}


@pytest.mark.parametrize(("name", "problem"), [("g.cc", "does not exist"), ("../f.cc", "outside")])
def test_refuses_a_wrong_file(name, problem):
    with pytest.raises(PatchError, match=problem):
        apply(OLD, diff(OLD, NEW, name))


@pytest.mark.parametrize(
    "header", ["", "What\n\nUpstream: no\n\n", "What\n\nWhy\n\n", "What\n\nWhy\n\nUpstream:\n\n"]
)
def test_a_header_must_say_what_why_and_upstream(tmp_path, header):
    (tmp_path / "0001-a.patch").write_text(diff(OLD, NEW).text.replace(HEADER, header))
    with pytest.raises(PatchError, match="lacks a full header"):
        load_series(tmp_path)


def test_our_series_is_numbered_without_gaps():
    numbers = [int(patch.name[:4]) for patch in load_series(project.ROOT / "patches/tensorflow")]
    assert numbers == list(range(1, len(numbers) + 1))
