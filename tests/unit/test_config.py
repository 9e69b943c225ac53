import shutil

import pytest

from tflite_forge import project
from tflite_forge.compiler import profiles_header
from tflite_forge.config.recipes import load_cookbook
from tflite_forge.config.targets import load_targets, select_targets
from tflite_forge.errors import ConfigError
from tflite_forge.plan import make_plans
from tflite_forge.settings import Settings

BOARD = "version: 1\narch: aarch64\nqemu_cpus: [cortex-a53]\n"


def load(tmp_path, content, **others):
    for name, text in {"board": content, **others}.items():
        (tmp_path / f"{name}.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_targets(tmp_path)


def error_of(action, *arguments, **keywords):
    with pytest.raises(ConfigError) as caught:
        action(*arguments, **keywords)
    return f"{caught.value} {caught.value.cure}"


@pytest.mark.parametrize(
    "content",
    [BOARD, "\ufeff" + BOARD, BOARD.replace("\n", "\r\n"), BOARD.encode("utf-16"), "---\n" + BOARD],
)
def test_reads_a_file_however_it_was_saved(tmp_path, content):
    assert load(tmp_path, content)["board"].qemu_cpus == ("cortex-a53",)


def test_a_number_stays_as_written(tmp_path):
    assert load(tmp_path, BOARD + "description: 3.10")["board"].description == "3.10"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (BOARD + "backend: [cl]", "board.yaml:4: unknown key 'backend'. Did you mean 'backends'?"),
        (BOARD + "backends:\n- cl\n- vk", "board.yaml:6: 'backends': Input should be 'cl' or 'gl'"),
        (BOARD + "backends: cl", "board.yaml:4: 'backends': this must be a list"),
        (BOARD + "arch: x86_64", "board.yaml:4: the key 'arch' is already given at"),
        (BOARD + "backends:\n\t- cl", "YAML allows no tabs here"),
        (BOARD.replace("arch: ", "arch:\xa0"), "holds a no-break space"),
        (
            BOARD + "\xa0\xa0backends: [gl]",
            "board.yaml:4: the key '\xa0\xa0backends' holds a no-break",
        ),
        (f"```yaml\n{BOARD}```", "Remove the ``` lines"),
        (BOARD + "device_tree: [acme,one]", 'YAML split this at its commas; write ["acme,one"]'),
        (BOARD + "flags: ['-O2 -g']", "board.yaml:4: 'flags': '-O2 -g' is not one flag"),
        (BOARD + "flags: ['-DX=$(id)']", "is not one flag"),
        (BOARD + "flags: ['-DX=1;id']", "is not one flag"),
        (BOARD + 'flags: ["-O2\\nRUN id"]', "is not one flag"),
        (BOARD + "flags: [-fplugin=/tmp/x.so]", "is not one flag"),
        (BOARD + "patches: [no/tensorflow]", "no/tensorflow does not exist"),
        (BOARD + "patches: [[a]]", "board.yaml:4: 'patches'"),
        (BOARD + "precision: FP16", "Input should be 'fp32' or 'fp16', not 'FP16'"),
        (BOARD + "smoke_opencl: none", "cl cannot be tested while smoke_opencl is none"),
        (BOARD + "a: &a [1]\nb: *a", "board.yaml:5: YAML aliases are not allowed"),
        (BOARD + "a: " + "[" * 5000, "nested too deeply"),
        (BOARD + "#" * 300_000, "larger than 256 KiB"),
        (BOARD + "extends: board", "'extends' forms a cycle: board -> board"),
        (BOARD + "extends: bord", "there is no 'bord' to extend. Did you mean 'board'?"),
        (BOARD + "egl_libraries: ['a\"; exit(1)']", "is not a library's name or path"),
        (BOARD.replace("cortex-a53", '"a53\\nRUN id"'), "may hold only letters, digits"),
        (BOARD.replace("cortex-a53", "-plugin"), "may not start with -"),
        (
            BOARD.replace("version: 1", "version: 2"),
            "board.yaml:1: format version '2' is not known",
        ),
        (BOARD.replace("version: 1\n", ""), "Add the line 'version: 1'"),
        ("version: 1\n", "'arch': this key is missing"),
        ("version: 1\narch: aarch64", "aarch64 needs qemu_cpus"),
        ("", "must hold keys and values"),
        ((BOARD + "description: é").encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_mistake_is_named_with_its_place(tmp_path, content, expected):
    assert expected in error_of(load, tmp_path, content)


def test_a_family_is_extended_and_not_listed(tmp_path):
    family = BOARD + "backends: [gl]\ndescription: family"
    targets = load(tmp_path, "version: 1\nextends: _family\ndescription: own", _family=family)
    assert list(targets) == ["board"]
    assert (targets["board"].backends, targets["board"].description) == (("gl",), "own")


def test_an_inherited_mistake_is_reported_in_the_familys_file(tmp_path):
    message = error_of(load, tmp_path, "version: 1\nextends: _f", _f=BOARD + "colour: red")
    assert "_f.yaml:4: unknown key 'colour'" in message


def test_selects_by_list_all_or_capitals():
    targets = load_targets(project.ROOT / "targets")
    assert [t.name for t in select_targets(targets, "X86_64, RK3399,rk3399")] == [
        "x86_64",
        "rk3399",
    ]
    assert select_targets(targets, "all") == list(targets.values())


def test_an_input_must_be_pinned(tmp_path):
    shutil.copy(project.ROOT / "recipes.yaml", tmp_path)
    path = tmp_path / "recipes.yaml"
    lines = path.read_text().splitlines()
    number = next(i for i, line in enumerate(lines) if "sha256:" in line)
    lines[number] = "    sha256: latest"
    path.write_text("\n".join(lines))
    assert f"recipes.yaml:{number + 1}: 'sha256'" in error_of(load_cookbook, path)


def test_a_plan_holds_only_its_own_architectures_inputs():
    (plan,) = make_plans("rk3399")
    assert {item.arch for item in plan.inputs} == {None, "aarch64"}
    assert plan.recipe.runtime_version == "2.14.1+forge.3"


@pytest.mark.parametrize(
    ("recipe", "deliverable"), [("default", True), ("stock", False), ("asan", False)]
)
def test_only_the_complete_recipe_may_be_delivered(recipe, deliverable):
    assert make_plans("x86_64", recipe)[0].recipe.deliverable == deliverable


def test_a_profile_becomes_a_cpp_initializer(tmp_path):
    extra = "backends: [gl]\ndevice_tree: ['acme, one']\negl_libraries: [/opt/libEGL.so]"
    assert profiles_header(load(tmp_path, BOARD + extra).values()) == (
        '{"board", {std::string("acme,one")}, {}, {Backend::kGl}, {}, '
        '{std::string("/opt/libEGL.so")}, false},\n'
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JOBS", "0"),
        ("JOBS", "-1"),
        ("JOBS", "two"),
        ("COLD", "yes"),
        ("CONFIG", "/no/such/folder"),
        ("DISTCC", "@host:command"),
        ("DISTCC", "--randomize"),
        ("DISTCC", "host:99999"),
        ("DISTCC", "host/0"),
        ("REMOTE_CACHE", "host:6379"),
        ("REMOTE_CACHE", "redis://secret@host file:/tmp"),
        ("REMOTE_CACHE", "http://me:secret@host/a --remote_executor=b"),
        ("REMOTE_CACHE", "http://me:secret@host/a\nbuild"),
        ("REMOTE_CACHE", "http://secret@host"),
        ("REMOTE_CACHE", "grpc://me:secret@host"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    message = error_of(Settings.from_environment, {f"TFLITE_FORGE_{name}": value})
    assert f"TFLITE_FORGE_{name}" in message
    assert "secret" not in message


def test_distcc_helpers_get_a_port_and_a_job_count():
    settings = Settings.from_environment({"TFLITE_FORGE_DISTCC": "one, 10.0.0.2:4000/16"})
    assert list(map(str, settings.helpers)) == ["one:3632/4", "10.0.0.2:4000/16"]


def test_files_of_format_1_still_open():
    folder = project.ROOT / "tests/unit/released/1"
    board = load_targets(folder / "targets")["rk3399"]
    assert (board.backends, board.device_tree) == (("cl", "gl"), ("rockchip,rk3399",))
    cookbook = load_cookbook(folder / "recipes.yaml")
    assert cookbook.recipes["other"].runtime_version == "2.14.1+forge.3"
    assert [(item.folder, item.strip) for item in cookbook.inputs] == [("source", 1), ("tools", 0)]
