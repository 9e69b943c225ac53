import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--real-gpu",
        action="store_true",
        help="run dist/x86_64 on this machine's own GPU, not in a container on Mesa",
    )
    parser.addoption(
        "--asan", action="store_true", help="run the plugin that the recipe 'asan' builds"
    )


@pytest.fixture(scope="session")
def workshop():
    # Imported here, so that a GPU machine needs none of the factory's libraries.
    from tflite_forge.workshop import Workshop

    with Workshop() as opened:
        yield opened
