import pytest

mesa = pytest.mark.mesa
# Upstream picks other kernels for each generation of Mali.
SIMULATED = ("mali-t860", "mali-g52", "mali-g610")


@pytest.fixture(
    scope="session", params=["cl", "gl", *(pytest.param(gpu, marks=mesa) for gpu in SIMULATED)]
)
def route(request, board):
    """A board on which the delegate has one way to the GPU."""
    if request.param in SIMULATED:
        board = request.getfixturevalue("simulate")(board, gpu=request.param)
    backend = "gl" if request.param == "gl" else "cl"
    return request.param, board.but(defaults={**board.defaults, "backend": backend})
