import shutil

import pytest

from tflite_forge import own_source
from tflite_forge.errors import InputError
from tflite_forge.plan import make_plans

(PINNED,) = (item for item in make_plans("x86_64")[0].inputs if item.name == "tensorflow")
KEPT = ["LICENSE", "tensorflow/lite/CMakeLists.txt"]


@pytest.fixture
def tree(tmp_path):
    for name in (*KEPT, ".git/HEAD", "tensorflow/python/x.py"):
        (tmp_path / "my tf" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "my tf" / name).write_text(name)
    return tmp_path / "my tf"


def names(path):
    return sorted(entry.name for entry in own_source.read(own_source.stand_in(PINNED, path), path))


def test_a_tree_gives_only_what_the_build_keeps(tree):
    assert names(tree) == KEPT


@pytest.mark.parametrize(("kind", "top"), [("gztar", "my tf"), ("zip", "my tf"), ("xztar", ".")])
def test_an_archive_may_have_a_top_folder_or_none(tree, kind, top):
    root = tree if top == "." else tree.parent
    archive = shutil.make_archive(tree.parent / "source", kind, root, top)
    assert names(tree.parent / archive) == KEPT


def test_only_an_edit_to_a_kept_file_makes_another_input(tree):
    first = own_source.stand_in(PINNED, tree)
    (tree / ".git/HEAD").write_text("moved")
    assert own_source.stand_in(PINNED, tree) == first
    (tree / "LICENSE").write_text("edited")
    assert own_source.stand_in(PINNED, tree) != first
    with pytest.raises(InputError, match="changed during the build"):
        list(own_source.read(first, tree))


def test_the_wrong_folder_is_named(tree):
    with pytest.raises(InputError, match=r"holds no tensorflow/lite/CMakeLists\.txt"):
        names(tree / "tensorflow")
