"""The project's boards, and those in a user's own folder."""

import json
import re
from dataclasses import astuple

import pytest
from packaging.version import Version

from tflite_forge import __version__, project
from tflite_forge.compiler import compile_key
from tflite_forge.errors import ConfigError
from tflite_forge.evidence import evidence_for
from tflite_forge.images import smoke_image
from tflite_forge.matrix import make_matrix
from tflite_forge.plan import known_targets, make_plans

PAGE = project.ROOT / "docs/boards.md"
PATCH = "Add\n\nWhy.\n\nUpstream: no\n\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the user's folder."""
    folder = tmp_path / "mes cartes é"

    def write(name, text):
        monkeypatch.setenv("TFLITE_FORGE_CONFIG", str(folder))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    return write


def test_every_arm_board_shares_one_compile_and_one_version():
    plans = make_plans("all")
    matrix = make_matrix(plans)
    assert [item["compile"] for item in matrix["compiles"]] == ["aarch64", "x86_64"]
    assert [item["target"] for item in matrix["boards"]] == list(known_targets())
    assert {(p.runtime_version, p.gpu_version) for p in plans} == {("2.14.1+forge.3", __version__)}


def test_no_device_tree_names_two_boards():
    names = [name for target in known_targets().values() for name in target.device_tree]
    assert len(names) == len(set(names))


def test_a_jetsons_test_system_has_no_opencl():
    jetson, rockchip = make_plans("jetson-nano,rk3588")
    assert "opencl" not in smoke_image(jetson).dockerfile
    assert "opencl" in smoke_image(rockchip).dockerfile


def test_the_docs_say_what_stands_in_for_each_board():
    rows = re.findall(r"^\| `([\w-]+)` \| (.*) \|$", PAGE.read_text().split("\n## ")[0], re.M)
    assert dict(rows) == {
        t.name: " | ".join((t.description, ", ".join(t.backends), *astuple(evidence_for(t))))
        for t in known_targets().values()
    }


def test_the_docs_own_board_gets_its_own_compile_and_version(write):
    before = compile_key(make_plans("rk3588")[0])
    write("targets/My-Board.yaml", re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1])
    write("patches/tensorflow/0001-add.patch", PATCH)
    mine, ours = make_plans("my-board,rk3588")

    assert (mine.runtime_version, mine.gpu_version) == (
        "2.14.1+forge.3.my.board",
        f"{__version__}+my.board",
    )
    assert [p.name for p in mine.patches] == [*(p.name for p in ours.patches), "0001-add.patch"]
    assert compile_key(mine) != compile_key(ours) == before
    assert {"compile": "my-board", "target": "my-board"} in make_matrix([ours, mine])["compiles"]
    assert "cartes" not in json.dumps(mine.target.model_dump(mode="json"))


def test_a_version_is_in_its_normal_form(write):
    write("targets/rev_007.yaml", "version: 1\nextends: RK3399")
    write("recipes.yaml", "version: 1\nrecipes:\n  My-TF:\n    extends: default")
    version = make_plans("rev_007", "My-TF")[0].runtime_version
    assert version == str(Version(version)) == "2.14.1+forge.3.rev.7.my.tf"


def test_the_current_folder_is_the_users_by_default(tmp_path, monkeypatch):
    (tmp_path / "targets").mkdir()
    (tmp_path / "targets/mine.yml").write_text("version: 1\nextends: rpi5")
    monkeypatch.chdir(tmp_path)
    assert known_targets()["mine"].qemu_cpus == ("cortex-a76",)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("targets/rk3399.yaml", "", "name the same target"),
        ("targets/my board.yaml", "", "'my board' cannot be a target's name"),
        ("targets/all.yaml", "", "'all' cannot be a target's name"),
        ("targets/b.yaml", "extends: rk3588\npatches: [../targets]", "'targets' is no input"),
        ("recipes.yaml", "recipes:\n  default: {}", "recipes.yaml:3: 'default' is already given"),
        ("recipes.yaml", "recipes:\n  r:\n    extends: default\n    source: tf", ":5: 'source'"),
        ("recipes.yaml", "inputs:\n  i:\n    path: /etc", "recipes.yaml:4: unknown key 'path'"),
    ],
)
def test_a_mistake_in_the_users_folder_is_named(write, name, text, expected):
    write(name, f"version: 1\n{text}")
    with pytest.raises(ConfigError, match=expected):
        make_plans("all")
