import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tflite_forge.cache import Cache, digest


def test_a_key_tells_its_inputs_apart():
    keys = [digest("ab", "c"), digest("a", "bc"), digest({"a": b"1"}), digest({"a": b"2"})]
    assert len(set(keys)) == 4
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})


def test_an_interrupted_stage_leaves_nothing(tmp_path):
    def make(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).stage("kind", "key", "Stage", make)
    assert not list((tmp_path / "kind").iterdir())


def test_what_a_killed_stage_left_is_not_kept(tmp_path):
    (tmp_path / "kind/key.partial").mkdir(parents=True)
    (tmp_path / "kind/key.partial/half").touch()
    folder = Cache(tmp_path).stage("kind", "key", "Stage", lambda f: (f / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_two_at_once_do_the_work_once(tmp_path):
    runs = []

    def make(folder):
        runs.append(folder)
        time.sleep(0.2)

    with ThreadPoolExecutor() as pool:
        folders = set(pool.map(lambda _: Cache(tmp_path).stage("k", "key", "Stage", make), "ab"))
    assert (len(runs), len(folders)) == (1, 1)
