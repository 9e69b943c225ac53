import subprocess
import threading

import pytest

from tflite_forge.cache import Cache
from tflite_forge.deliver import deliver, verify
from tflite_forge.errors import ForgeError


@pytest.fixture
def send(tmp_path):
    def send(name):
        files = tmp_path / name
        (files / "licenses").mkdir(parents=True, exist_ok=True)
        (files / "licenses/x").write_text("licence")
        (files / name).write_text(name)
        deliver(Cache(tmp_path / "cache"), files, {"version": 1}, tmp_path / "dist/board")
        return tmp_path / "dist/board"

    return send


def test_replaces_the_whole_folder(send):
    send("old")
    board = send("new")
    names = ["SHA256SUMS", "licenses", "manifest.json", "new"]
    assert sorted(path.name for path in board.iterdir()) == names
    assert list(board.parent.iterdir()) == [board]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=board, check=True)


def test_a_reader_never_finds_the_folder_missing(send):
    board = send("first")
    writer = threading.Thread(target=lambda: [send("again") for _ in range(20)])
    writer.start()
    missed = 0
    while writer.is_alive():
        missed += not board.exists()
    assert missed == 0


def test_a_changed_file_is_noticed(send):
    board = send("wheel")
    verify(board)
    (board / "wheel").write_text("edited")
    with pytest.raises(ForgeError, match="wheel is missing, or has changed"):
        verify(board)


def test_a_strangers_folder_is_not_replaced(send, tmp_path):
    (tmp_path / "dist/board").mkdir(parents=True)
    (tmp_path / "dist/board/thesis").write_text("years of work")
    with pytest.raises(ForgeError, match="no build of ours"):
        send("wheel")
    assert (tmp_path / "dist/board/thesis").exists()
