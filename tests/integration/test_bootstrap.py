"""./forge, from a checkout that has no virtual environment."""

import subprocess

import pytest

from tflite_forge.pythons import conda_python


def forge(checkout, python, *arguments):
    return subprocess.run(
        [checkout.root / "forge", *arguments],
        env={**checkout.environment, "PYTHON": str(python), "PYTHONPATH": ""},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_sets_itself_up_and_builds_the_same_files(checkout, workshop, version):
    before, python = checkout.delivered(), conda_python(workshop, version) / "bin/python3"
    checkout.forget("packages")
    done = forge(checkout, python, "build", "--target=x86_64")
    assert done.returncode == 0, done.stdout
    assert f"Setting up .venv with Python {version}" in done.stdout
    assert "Package and audit x86_64: done" in done.stdout
    assert checkout.delivered() == before
    assert "Setting up" not in forge(checkout, python, "targets").stdout


def test_an_old_python_is_named_as_the_cause(checkout, workshop):
    done = forge(checkout, conda_python(workshop, "3.8") / "bin/python3", "targets")
    assert (done.returncode, "needs Python 3.10 or later" in done.stdout) == (1, True)
