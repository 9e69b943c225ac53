"""What tflite_gpu says of a file that cannot run."""

import gzip
import random

import pytest

from tests.support.odd_models import custom_op
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.networks import small_convnet
from tflite_gpu import ModelError
from tflite_gpu._model import read_model

SOUND = serialize(small_convnet(fp16_weights=True))


def complaint(model):
    with pytest.raises(ModelError) as caught:
        read_model(model)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"TF", "is not a TensorFlow Lite model"),
        (b"\x08\x07\x12\x07pytorch", "is not a TensorFlow Lite model"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"version https://git-lfs.example/spec/v1\n", "git lfs pull"),
        (gzip.compress(SOUND), "a gzip archive"),
        (SOUND[: len(SOUND) // 2], "is truncated"),
        (custom_op("FlexErf"), "needs Flex ops (FlexErf)"),
        (custom_op("edgetpu-custom-op"), "is compiled for the Edge TPU"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "my model.tflite"
    path.write_bytes(content)
    assert complaint(path).startswith(f"{path} ")
    assert cause in complaint(path)
    assert cause in complaint(content)


def test_a_missing_file_and_a_folder(tmp_path):
    assert complaint(tmp_path / "none") == f"{tmp_path}/none does not exist."
    assert "is a folder" in complaint(tmp_path)


def test_notices_a_cut_anywhere():
    # The last bytes may be padding.
    for size in range(8, len(SOUND) - 16, 7):
        assert "is truncated" in complaint(SOUND[:size]), size


def test_damage_raises_nothing_else():
    dice, refused = random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(SOUND)
        for _ in range(3):
            damaged[dice.randrange(len(damaged))] = dice.randrange(256)
        try:
            read_model(damaged)
        except ModelError:
            refused += 1
    assert refused > 100


def test_counts_ops_as_the_plugin_does():
    assert read_model(SOUND).total_ops == read_model(serialize(small_convnet())).total_ops == 4
    assert read_model(custom_op("MyOwnOp")).total_ops == 1
