import pytest

from tests.delegate import models
from tests.delegate.board import load_error, prove
from tflite_forge.models.networks import small_convnet


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"backnd": "cl"}, ["Unknown option 'backnd'", "backend, precision, cache_dir"]),
        ({"backend": "%s%n"}, ["'%s%n' for the option 'backend'", "auto, cl, gl"]),
        ({"precision": "int8"}, ["'int8' for the option 'precision'", "fp32, fp16"]),
        ({"allow_software": "maybe"}, ["'allow_software'", "0, 1, false, true"]),
        ({"strict": ""}, ["'' for the option 'strict'"]),
        ({"profile": "rk9999"}, ["'profile'", "generic", "rk3399"]),
        ({"is_precision_loss_allowed": 2}, ["'is_precision_loss_allowed'", "-1, 0, 1"]),
        ({"inference_preference": "1x"}, ["'inference_preference'", "from 0 to 2"]),
        ({"inference_priority1": 0}, ["'inference_priority1'", "from 1 to 3"]),
        ({"inference_priority2": 1}, ["inference_priority1 to 3", "may be given once"]),
        ({"experimental_flags": 16}, ["'experimental_flags'", "from 0 to 15"]),
        ({"experimental_flags": 2, "backend": "gl"}, ["two different back ends"]),
        ({"max_delegated_partitions": 2**40}, ["'max_delegated_partitions'"]),
    ],
)
def test_a_bad_option_is_named_with_its_choices(board, options, expected):
    message = board.run(load_error, **options)
    assert message.startswith("ValueError")
    for text in expected:
        assert text in message


def test_upstreams_nine_keys_take_effect(board):
    def scenario(h, model):
        import os

        folder = h.folder()
        report = h.prove(
            model,
            2e-2,
            cache_dir=None,
            is_precision_loss_allowed=-1,
            inference_preference=1,
            inference_priority1=2,
            inference_priority2=3,
            inference_priority3=1,
            experimental_flags=1 | 4 | 8,
            max_delegated_partitions=2,
            serialization_dir=folder,
            model_token="token",
        )
        return report["partitions"], os.listdir(folder)

    partitions, cached = board.run(scenario, model=models.conv_then("CEIL"))
    assert [(p["device"]["backend"], p["precision"]) for p in partitions] == [("gl", "fp16")]
    assert len(cached) == 1


def test_experimental_flags_can_keep_quantized_ops_on_the_cpu(board):
    def scenario(h, model):
        return h.is_delegated(h.open(model, h.delegate(experimental_flags=0)))

    assert board.run(scenario, model=models.int8_sum()) is False


@pytest.mark.parametrize(("limit", "on_gpu"), [(1, 2), (2, 3)])
def test_max_delegated_partitions(board, limit, on_gpu):
    report = board.run(prove, model=models.split_by_cpu_op(), max_delegated_partitions=limit)
    assert (len(report["partitions"]), report["gpu_ops"]) == (limit, on_gpu)
    assert len(report["declined"]) == 4 - on_gpu


def test_strict_makes_the_cpu_an_error(board):
    def scenario(h, whole, partial):
        h.prove(whole, strict=1)
        return h.error_of(h.open, partial, h.delegate(strict=1))

    message = board.run(scenario, whole=models.one_conv(), partial=models.conv_then("CEIL"))
    assert (
        "strict=1, and 1 of 2 ops stay on the CPU:\n  CEIL: Operation is not supported" in message
    )


def _changes_the_answer(h, model, **options):
    exact = h.infer(h.open(model, h.delegate(backend="gl")))
    lossy = h.infer(h.open(model, h.delegate(backend="gl", **options)))
    h.agree(lossy, exact, 2e-2)
    return not h.np.array_equal(lossy[0], exact[0])


def test_precision_fp16_reaches_gles(board):
    assert board.run(_changes_the_answer, model=small_convnet(), precision="fp16")


@pytest.mark.mesa
def test_gles_heeds_is_precision_loss_allowed(board, stock):
    assert board.run(_changes_the_answer, model=small_convnet(), is_precision_loss_allowed=1)
    assert not stock.run(_changes_the_answer, model=small_convnet(), is_precision_loss_allowed=1)


@pytest.mark.parametrize(
    ("compatible", "option", "expected"),
    [
        (b"pine64,rockpro64\0rockchip,rk3399\0", None, "rk3399"),
        (b"rockchip, rk3399\0", None, "rk3399"),
        (b"acme,unheard-of\0", None, "generic"),
        (b"rockchip,rk3399\0", "X86_64", "x86_64"),
    ],
)
def test_the_profile_follows_the_device_tree_unless_named(board, compatible, option, expected):
    def scenario(h, option):
        return h.report(h.delegate(profile=option))["profile"]

    board.machine.write("tree [1]/proc/device-tree/compatible", compatible)
    on_board = board.env(TFLITE_GPU_SYSTEM_ROOT=f"{board.machine.root}/tree [1]")
    assert on_board.run(scenario, option=option) == expected
