"""Bazel's analysis of the real targets in the patched tree. Nothing is compiled."""

import json
import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import pytest

from tflite_forge import build_tree, project
from tflite_forge.archives import Entry
from tflite_forge.builders import bazel
from tflite_forge.compiler import own_files
from tflite_forge.plan import make_plans

GPU = "external/org_tensorflow/tensorflow/lite/delegates/gpu"
KERNEL = "external/org_tensorflow/tensorflow/lite/kernels/conv.cc"
INCLUDE = re.compile(r'^#include "((?:tensorflow|absl)/.*)"', re.MULTILINE)


class Workspace:
    def __init__(self, container, target):
        self.container, self.target = container, target

    def plan(self, recipe="default"):
        return make_plans(self.target, recipe, "bazel")[0]

    def run(self, command, code=0):
        environment = bazel.Bazel().environment
        outcome = self.container.run(command, seconds=900, environment=environment)
        assert outcome.code == code, outcome.output
        return outcome.output

    def answer(self, verb, plan, *arguments):
        """What a query prints, without Bazel's messages."""
        query = bazel.command(verb, plan, *arguments)
        self.run(["sh", "-c", '"$@" >/tmp/answer', "sh", *query])
        return self.run(["cat", "/tmp/answer"])

    def compiles(self, plan):
        """The compiler's arguments for each source file of the plan's artifacts."""
        query = f"mnemonic(CppCompile, deps({' + '.join(bazel.labels(plan))}))"
        text = self.answer("aquery", plan, "--output=jsonproto", "--noinclude_artifacts", query)
        commands = [action["arguments"] for action in json.loads(text)["actions"]]
        sources = [command[command.index("-c") + 1] for command in commands]
        twice = {source for source, count in Counter(sources).items() if count > 1}
        assert twice <= {"external/XNNPACK/src/init.c"}
        return dict(zip(sources, commands, strict=True))


@contextmanager
def opened(workshop, target):
    (plan,) = make_plans(target, builder="bazel")
    with build_tree.opened(workshop, plan, bazel.Bazel(), own_files(plan)) as tree:
        yield Workspace(tree.container, target)


@pytest.fixture(scope="module")
def pc(workshop):
    with opened(workshop, "x86_64") as workspace:
        yield workspace


@pytest.fixture(scope="module")
def arm(workshop):
    with opened(workshop, "jetson-nano") as workspace:
        yield workspace


def last(prefix, command):
    return next((word for word in reversed(command) if word.startswith(prefix)), None)


def our_sources(*folders):
    native = project.ROOT / "native"
    files = (path for folder in folders for path in (native / folder).glob("*.cc"))
    return {f"external/forge/{path.relative_to(native)}" for path in files}


@pytest.mark.parametrize(("name", "floor"), [("pc", "x86-64"), ("arm", "armv8-a")])
def test_the_default_recipe_has_both_back_ends_and_all_our_code(request, name, floor):
    workspace = request.getfixturevalue(name)
    plan = workspace.plan()
    workspace.run([*bazel.Bazel().steps(plan, jobs=1)[0].command, "--nobuild"])
    compiles = workspace.compiles(plan)
    ours = our_sources("plugin", "lowering", "runtime", "python")
    assert {f"{GPU}/cl/api.cc", f"{GPU}/gl/api2.cc", KERNEL, *ours} <= compiles.keys()
    assert any(source.startswith("external/XNNPACK/src/f32-gemm/") for source in compiles)
    assert [last("-O", compiles[file]) for file in (KERNEL, f"{GPU}/cl/api.cc")] == ["-O3", "-Os"]
    # Only XNNPACK, which asks the processor first, may go beyond the floor.
    lite = [command for source, command in compiles.items() if "XNNPACK" not in source]
    assert {word for c in lite for word in c if word.startswith("-m")} == {f"-march={floor}"}


@pytest.mark.parametrize(
    ("library", "folders"),
    [("delegate", ("plugin", "lowering")), ("runtime", ("runtime",)), ("python", ("python",))],
)
def test_our_code_includes_only_headers_that_its_target_declares(pc, library, folders):
    """Bazel itself would say so only when it compiles."""
    headers = "providers(target)['CcInfo'].compilation_context.headers.to_list()"
    listing = f"--starlark:expr=' '.join([file.path for file in {headers}])"
    paths = pc.answer("cquery", pc.plan(), "--output=starlark", listing, f"@forge//:{library}")
    declared = {path.split("/", 2)[2] for path in paths.split()}
    texts = (t for f in folders for t in project.read_tree(project.ROOT / "native" / f).values())
    included = {name for text in texts for name in INCLUDE.findall(text.decode())}
    assert included
    assert not included - declared, "add their targets to native/bazel/forge.BUILD"


def test_a_targets_flags_replace_the_floor_and_the_optimization(arm):
    plan = arm.plan()
    flags = ("-mcpu=cortex-a57", "-O2", "-DLIST=a,b")
    plan = replace(plan, target=plan.target.model_copy(update={"flags": flags}))
    compiles = arm.compiles(plan)
    for command in (compiles[KERNEL], compiles[f"{GPU}/cl/api.cc"]):
        assert (last("-m", command), last("-O", command), last("-DLIST", command)) == flags
        assert last("-march", command) is None


def test_the_stock_recipe_has_upstreams_delegate_and_none_of_ours(pc):
    plan = pc.plan("stock")
    query = f"deps({' + '.join(bazel.labels(plan))})"
    targets = {line.split()[0] for line in pc.answer("cquery", plan, query).splitlines()}
    assert "@forge//:upstream_delegate" in targets
    assert "@forge//:delegate" not in targets


def test_the_sanitizer_covers_the_delegate_and_our_code(pc):
    compiles = pc.compiles(pc.plan("asan"))
    sanitized = {source for source, command in compiles.items() if "-fsanitize=address" in command}
    assert {f"{GPU}/gl/api2.cc", *our_sources("plugin", "lowering")} <= sanitized


def test_a_tree_that_lacks_a_target_fails_the_analysis(pc):
    plan, name = pc.plan(), "inputs/tensorflow/tensorflow/lite/delegates/gpu/gl/BUILD"
    text = pc.run(["cat", name])
    pc.container.put([Entry(name, text.replace('name = "api2"', 'name = "gone"').encode())])
    try:
        output = pc.run(bazel.command("build", plan, "--nobuild", *bazel.labels(plan)), code=1)
    finally:
        pc.container.put([Entry(name, text.encode())])
    assert "no such target '@org_tensorflow//tensorflow/lite/delegates/gpu/gl:api2'" in output
