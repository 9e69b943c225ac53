"""`clean`, on a cache and an engine of its own."""

import io
import subprocess
import sys
from contextlib import closing

import pytest

from tests.integration.engines import api_of, copy_image, own_docker
from tflite_forge import images, project
from tflite_forge.cache import Cache
from tflite_forge.compiler import compile_key
from tflite_forge.engine.client import Engine
from tflite_forge.plan import make_plans
from tflite_forge.sources import unpack_key

PLAN = make_plans("rpi5")[0]
BAZEL = make_plans("rpi5", builder="bazel")[0]
STRANGERS = {"notes.txt", "compiled/mine", "downloads/film.mkv", "logs/diary.log"}
CURRENT = {f"compiled/{compile_key(PLAN)}/a.so", f"downloads/{'a' * 64}", "logs/fetch.log"}
CURRENT |= {f"compiled/{compile_key(BAZEL)}/a.so", f"sources/{unpack_key(BAZEL.inputs[-1])}/x"}
VOLUMES = {"tflite-forge-ccache", "tflite-forge-bazel"}
TREE = f"tflite-forge-tree-{'2' * 24}"
STALE = {f"compiled/{'0' * 24}/a.so", f"smoke/{'1' * 24}.partial/x", "downloads.partial/x"}


@pytest.mark.root
def test_clean_shows_then_trims_then_removes_only_what_is_ours(workshop, tmp_path):
    for name in STRANGERS | CURRENT | STALE:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    builder, old = images.builder_image(PLAN).tag, f"{images.REPOSITORY}/builder:old"

    with own_docker() as address, api_of(address) as api, closing(Engine(address)) as engine:
        copy_image(images.ensure_base(workshop), workshop.engine.address, address)
        for number, tag in enumerate((builder, old, "stranger:1")):
            engine.build_image(f"FROM {images.BASE}\nENV A={number}", tag, print)
        for label in (images.LEFTOVER_LABEL, "stranger"):
            dockerfile = io.BytesIO(f"FROM {images.BASE}\nLABEL {label}=1".encode())
            list(api.build(fileobj=dockerfile, rm=True))
        for volume in (*VOLUMES, TREE, "tflite-forge-of-a-stranger"):
            api.create_volume(volume)

        def clean(*flags, code=0):
            done = subprocess.run(
                [sys.executable, "-m", "invoke", "clean", *flags],
                cwd=project.ROOT,
                env={"DOCKER_HOST": address, "TFLITE_FORGE_CACHE": str(tmp_path)},
                capture_output=True,
                text=True,
            )
            assert done.returncode == code, done.stderr
            return done.stdout + done.stderr

        def left():
            files = {str(p.relative_to(tmp_path)) for p in tmp_path.rglob("*") if p.is_file()}
            names = {n for image in api.images() for n in image["Labels"] or image["RepoTags"]}
            volumes = {volume["Name"] for volume in api.volumes()["Volumes"]}
            return (files - {"locks/in-use"}) | names | volumes

        strangers = STRANGERS | {"stranger:1", "stranger", "tflite-forge-of-a-stranger"}
        current = CURRENT | VOLUMES | {images.BASE, builder}
        assert "compiler cache" in clean()
        with Cache(tmp_path).in_use():
            assert "A build is using" in clean("--all", code=1)
        assert left() == strangers | current | STALE | {old, TREE, images.LEFTOVER_LABEL}
        clean("--trim")
        assert left() == strangers | current
        theirs = api.create_container(builder, "true")
        assert f"warning: The container engine failed to remove {builder}" in clean("--all")
        assert left() == strangers | {builder}
        api.remove_container(theirs)
        clean("--all")
        assert left() == strangers
