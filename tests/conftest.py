import pytest


def _seeds(text):
    if ":" in text:
        return range(*map(int, text.split(":")))
    return [int(seed) for seed in text.split(",")]


def pytest_addoption(parser):
    parser.addoption(
        "--real-gpu",
        action="store_true",
        help="run dist/x86_64 on this machine's own GPU, not in a container on Mesa",
    )
    parser.addoption(
        "--seeds",
        type=_seeds,
        metavar="FIRST:END or A,B,C",
        help="the models that test_generated.py makes for each back end, in place of its sample",
    )
    parser.addoption(
        "--verdicts", metavar="FOLDER", help="where test_generated.py saves what it saw"
    )
    parser.addoption(
        "--asan", action="store_true", help="run the plugin that the recipe 'asan' builds"
    )
    parser.addoption(
        "--builder",
        choices=("cmake", "bazel"),
        default="cmake",
        help="whose files tests/delegate runs; Bazel's are in dist/_bazel",
    )


@pytest.fixture(scope="session")
def workshop():
    # Imported here, so that a GPU machine needs none of the factory's libraries.
    from tflite_forge.workshop import Workshop

    with Workshop() as opened:
        yield opened
