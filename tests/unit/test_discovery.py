import os
import socket
import tempfile
from pathlib import Path

import pytest

from tflite_forge.engine.discovery import find_engine
from tflite_forge.errors import EngineError

NOBODY = 65534


@pytest.fixture
def path(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "docker.sock")


def test_a_missing_or_stale_socket_is_no_engine(path):
    assert find_engine([path]) is None
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    assert find_engine([path]) is None


def test_permission_denied_is_an_error_with_its_cure(path):
    user = os.geteuid()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        path.chmod(0)
        os.seteuid(user or NOBODY)
        try:
            with pytest.raises(EngineError, match="Permission denied") as caught:
                find_engine([path])
        finally:
            os.seteuid(user)
    assert "usermod -aG docker" in caught.value.cure
