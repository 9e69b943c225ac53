"""`tflite-forge`, installed with pip, with the checkout gone."""

import shutil
import subprocess
import sys

import pytest

from tflite_forge import project
from tflite_forge.deliver import checksums


@pytest.mark.long
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_does_the_whole_job_in_the_current_folder(checkout, tmp_path, route):
    environment = {**checkout.environment, "PYTHONPATH": ""}

    def run(*command, cwd=checkout.root):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    shutil.rmtree(checkout.root / "dist")
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"--wheel-dir={tmp_path}", ".")
        (source,) = tmp_path.glob("tflite_forge-*.whl")
    else:
        run("git", "init")
        run("git", "add", ".")
        run("git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-m", "All")
        run("git", "clone", "--bare", ".", tmp_path / "forge.git")
        source = f"git+file://{tmp_path}/forge.git"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", source)
    shutil.rmtree(checkout.root)

    work = tmp_path / "my work"
    work.mkdir()
    # The compile's key holds every native file and patch, so a wheel that lacked one would miss it.
    checkout.forget("packages")
    output = run(tmp_path / "venv/bin/tflite-forge", "build", "--target", "rk3399", cwd=work)
    assert "Package and audit aarch64: done" in output
    assert "Compile" not in output
    assert checksums(work / "dist/rk3399") == checksums(project.ROOT / "dist/rk3399")
    if route == "wheel":
        checkout.forget("smoke")
        output = run(tmp_path / "venv/bin/tflite-forge", "build", "--target", "x86_64", cwd=work)
        assert "Smoke test x86_64: done" in output
