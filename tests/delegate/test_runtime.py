"""Our tflite_runtime wheel, beside Google's."""

import pytest

from tests.delegate import models
from tests.delegate.board import prove
from tests.delegate.conftest import BUILDER
from tflite_forge.models.graph import Graph, Options
from tflite_forge.models.networks import mobilenet_v1, small_convnet

mesa = pytest.mark.mesa


@mesa
def test_has_the_names_and_signatures_of_googles_wheel(board, google_runtime):
    def scenario(h):
        import inspect

        import tflite_runtime

        def names(thing):
            return sorted(name for name in vars(thing) if not name.startswith("__"))

        found = {"module": names(h.runtime), "version": tflite_runtime.__version__}
        found["native"] = names(h.runtime._interpreter_wrapper.InterpreterWrapper)
        for kind in ("Interpreter", "InterpreterWithCustomOps", "SignatureRunner", "Delegate"):
            for name, function in inspect.getmembers(getattr(h.runtime, kind), inspect.isfunction):
                found[f"{kind}.{name}"] = str(inspect.signature(function))
        return found

    ours, googles = board.run(scenario), google_runtime.run(scenario)
    version = "2.14.1+forge.3" + {"cmake": "", "bazel": ".bazel"}[BUILDER]
    assert (ours.pop("version"), googles.pop("version")) == (version, "2.14.0")
    assert ours == googles


@mesa
def test_raises_what_googles_wheel_raises(board, google_runtime):
    def scenario(h, model):
        open_with = h.runtime.Interpreter

        def fresh():
            return h.open(model)

        def failing_registerer(_):
            raise ValueError("from the registerer")

        actions = [
            lambda: open_with("no such file é"),
            lambda: open_with(model_content=b"not a model at all"),
            lambda: open_with(model_content="text"),
            lambda: h.open(model, allocate=False).invoke(),
            lambda: fresh().set_tensor(0, h.np.zeros((1, 4, 4, 4), "int32")),
            lambda: fresh().set_tensor(0, h.np.zeros(3, "float32")),
            lambda: fresh().get_tensor(99),
            lambda: fresh().get_tensor("0"),
            lambda: fresh().get_tensor(0, subgraph_index=7),
            lambda: fresh().resize_tensor_input(0, [2, 4, 4, 4], strict=True),
            lambda: fresh().get_signature_runner("none"),
            lambda: h.runtime.InterpreterWithCustomOps([failing_registerer], model_path=model),
        ]
        errors = [h.error_of(action) for action in actions]
        # pybind11 words its own TypeErrors.
        return ["TypeError" if text.startswith("TypeError") else text for text in errors]

    model = board.model(models.one_conv())
    assert board.run(scenario, model=model) == google_runtime.run(scenario, model=model)


def test_invoke_releases_the_gil(board):
    def scenario(h, model):
        import sys
        import threading
        import time

        interpreter, ticks, done = h.open(model), [], []

        def tick():
            while not done:
                ticks.append(None)
                time.sleep(0.0001)

        # No thread is now made to give up the GIL.
        sys.setswitchinterval(1000)
        threading.Thread(target=tick, daemon=True).start()
        before = len(ticks)
        for _ in range(5):
            interpreter.invoke()
        during = len(ticks) - before
        done.append(True)
        return during

    assert board.run(scenario, model=mobilenet_v1()) > 0


def test_a_signature_takes_an_empty_tensor(board):
    """What upstream's testEmptyInputTensor checks, with no converter."""

    def scenario(h, model):
        return h.open(model).get_signature_runner()(x=h.np.zeros(0, "float32"))["y"].item()

    graph = Graph("sum")
    inputs = [graph.input((0,), name="x"), graph.constant([0], "int32")]
    graph.finish(graph.op("SUM", inputs, (), Options("ReducerOptions"), name="y"))
    assert board.run(scenario, model=graph) == 0


@mesa
def test_a_wrong_plugin_path_gives_one_error(board, google_runtime):
    def scenario(h):
        return h.error_of(h.runtime.load_delegate, "/no/such/plugin.so")

    ours = board.attempt(scenario)
    assert ours.value.startswith("OSError: /no/such/plugin.so")
    assert "AttributeError" not in ours.output
    assert "has no attribute '_library'" in google_runtime.attempt(scenario).output


@mesa
def test_an_error_does_not_repeat_earlier_ones(board, google_runtime):
    def scenario(h, model):
        interpreter = h.open(model, allocate=False)
        return [h.error_of(interpreter.invoke) for _ in range(2)][1].count("not ready")

    assert board.run(scenario, model=models.one_conv()) == 1
    assert google_runtime.run(scenario, model=models.one_conv()) == 2


@mesa
def test_googles_wheel_fails_under_numpy_2(board, with_python):
    new = with_python(board, "3.11", "tflite-runtime==2.14.0", "numpy==2.2.6")
    new.attempt(prove, model=models.one_conv()).assert_fails("NumPy 1.x")


def _on_cpu_and_gpu(h, model, backends):
    import sys

    interpreter = h.runtime.Interpreter(model)
    interpreter.allocate_tensors()
    h.check(interpreter, model)
    # Headers of 3.12 and later would return None with no new reference.
    references = sys.getrefcount(None)
    for _ in range(1000):
        interpreter.reset_all_variables()
    assert sys.getrefcount(None) > references - 100
    for backend in backends:
        h.prove(model, backend=backend)
    return "{}.{}".format(*sys.version_info), h.np.__version__[0]


@mesa
@pytest.mark.parametrize(
    ("version", "numpy"), [("3.7", "1.19.5"), ("3.8", "1.24.4"), ("3.11", "2.2.6")]
)
def test_one_wheel_serves_each_python_on_x86_64(board, with_python, version, numpy):
    other = with_python(board, version, f"numpy=={numpy}")
    seen = other.run(_on_cpu_and_gpu, model=small_convnet(), backends=["cl", "gl"])
    assert seen == [version, numpy[0]]


@mesa
@pytest.mark.long
@pytest.mark.parametrize(
    ("version", "numpy"),
    [
        ("3.9", "1.19.5"),
        ("3.10", "1.26.4"),
        ("3.11", "2.0.2"),
        ("3.12", "1.26.4"),
        ("3.13", "2.2.6"),
        ("3.14", "2.4.6"),
    ],
)
def test_one_wheel_serves_each_python_on_aarch64(arm_board, with_python, version, numpy):
    other = with_python(arm_board, version, f"numpy=={numpy}")
    assert other.run(_on_cpu_and_gpu, model=small_convnet(), backends=["gl"]) == [version, numpy[0]]
