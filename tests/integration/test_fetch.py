import functools
import http.server
import threading

import pytest

from tflite_forge.cache import sha256_of
from tflite_forge.plan import make_plans

INPUTS = {item.name: item for item in make_plans("x86_64")[0].inputs}
FETCH = ("fetch", "--target=x86_64")


@pytest.fixture(params=["folder", "url"])
def mirror(request, checkout, tmp_path):
    folder = tmp_path / "a mirror"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        checkout.environment["TFLITE_FORGE_MIRROR"] = url if request.param == "url" else str(folder)
        yield folder
        server.shutdown()


def forget(checkout, name):
    path = checkout.cache / "downloads" / INPUTS[name].sha256
    content = path.read_bytes()
    path.unlink()
    return path, content


def test_a_mirror_supplies_what_the_archive_has_dropped(checkout, mirror):
    path, content = forget(checkout, "fxdiv")
    checkout.replace("recipes.yaml", INPUTS["fxdiv"].file, "fxdiv_0.0~old.orig.tar.xz")
    output = checkout.run(*FETCH, code=1)
    assert "fxdiv_0.0~old.orig.tar.xz has vanished from its archive" in output
    assert f"bookworm now has {INPUTS['fxdiv'].file}" in output
    assert "TFLITE_FORGE_MIRROR" in output

    (mirror / path.name).write_bytes(content)
    checkout.run(*FETCH)
    assert path.read_bytes() == content


def test_a_bad_copy_in_the_mirror_or_the_cache_is_replaced_from_the_origin(checkout, mirror):
    path, content = forget(checkout, "zlib-x86_64")
    path.write_bytes(content[:-1])
    (mirror / path.name).write_bytes(content[:100])
    assert "has the wrong SHA-256" in checkout.run(*FETCH)
    assert sha256_of(path) == path.name


def test_a_download_with_the_wrong_hash_is_discarded(checkout):
    before, pinned = checkout.delivered(), INPUTS["zlib-x86_64"].sha256
    checkout.replace("recipes.yaml", pinned, "f" * 64)
    output = checkout.run(code=1)
    assert f"has the SHA-256 {pinned}, not the pinned {'f' * 64}" in output
    assert not (checkout.cache / "downloads" / ("f" * 64)).exists()
    assert not checkout.unfinished()
    assert checkout.delivered() == before
    checkout.replace("recipes.yaml", "f" * 64, pinned)
    checkout.run()
