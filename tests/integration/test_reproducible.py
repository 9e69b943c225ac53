"""Two builds with one builder image: in other folders, as other users, at other times."""

import os

import pytest

from tests.integration.conftest import Checkout
from tflite_forge import build_tree
from tflite_forge.deliver import checksums

USER = 4242
# The capability only lets that user reach this one's Python and engine.
AS_ANOTHER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
AS_ANOTHER += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
AS_ANOTHER += ["sh", "-c", 'umask 077 && exec "$@"', "sh"]


def build_twice(workshop, tmp_path, *arguments, cold, small=False):
    builds = [Checkout(tmp_path / name, workshop) for name in ("one", "a/longer path")]
    builds[1].environment |= {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "HOME": str(tmp_path)}
    for checkout, prefix in zip(builds, ((), AS_ANOTHER), strict=True):
        if small:
            checkout.shrink()
        checkout.forget("sources", "compiled", "packages", "smoke")
        checkout.environment["TFLITE_FORGE_COLD"] = str(int(cold))
        for volume in filter(build_tree.VOLUME.fullmatch, workshop.engine.volume_sizes()):
            workshop.engine.remove_volume(volume)
        output = checkout.run(*arguments, prefix=prefix)
        assert (": 0 of " in output) == cold, output
    assert (builds[1].cache / "compiled").stat().st_uid == USER != os.getuid()
    return builds


@pytest.mark.long
@pytest.mark.root
def test_a_small_cold_compile_gives_the_same_bytes(workshop, tmp_path):
    first, second = build_twice(workshop, tmp_path, *Checkout.SMALL, cold=True, small=True)
    assert first.small_library() == second.small_library()


@pytest.mark.long
@pytest.mark.root
@pytest.mark.parametrize(("ccache", "target"), [("warm", "x86_64"), ("cold", "rk3399")])
def test_two_builds_give_the_same_files(workshop, tmp_path, ccache, target):
    builds = build_twice(workshop, tmp_path, "build", f"--target={target}", cold=ccache == "cold")
    first, second = (checksums(checkout.root / "dist" / target) for checkout in builds)
    assert first == second
