"""The tasks that need no engine, run as a user runs them."""

import os
import pty
import subprocess
import sys

import pytest

from tflite_forge import project
from tflite_forge.doctor import check_platform


@pytest.fixture
def invoke(tmp_path):
    def invoke(*arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "invoke", *arguments],
            cwd=project.ROOT,
            env={**os.environ, "TFLITE_FORGE_CACHE": str(tmp_path), **environment},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    return invoke


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--target", "rk339"], "There is no target 'rk339'.\nDid you mean 'rk3399'?"),
        (["--target", "[red]x"], "There is no target '[red]x'."),
        ([], "Name a board with --target."),
        (["--target", "rk3399", "--recipe", "stok"], "Did you mean 'stock'?"),
        (["--target", "rk3399", "--builder", "make"], "Did you mean 'cmake'?"),
    ],
)
def test_a_wrong_name_gets_a_suggestion(invoke, arguments, expected):
    code, output = invoke("build", *arguments)
    assert code == 2
    assert expected in output


def test_render_shows_the_targets_dockerfiles(invoke):
    code, output = invoke("render", "--target", "rk3399")
    assert code == 0
    for text in ("clang-19", "--arch=arm64", "qemu-aarch64"):
        assert text in output


def test_doctor_reports_an_engine_that_does_not_answer(invoke, tmp_path):
    code, output = invoke("doctor", DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    assert code == 1
    assert "none.sock, but no engine answers there" in output


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_doctor_warns_of_hosts_that_emulate(system, machine):
    finding = check_platform(system, machine)
    assert finding.level == "warning"
    assert "emulate the linux/amd64 images" in finding.text
    assert check_platform("Linux", "x86_64").level == "ok"


STAGE = """
import pathlib, sys, time
from tflite_forge import console
with console.activity("Compile", pathlib.Path(sys.argv[1])) as activity:
    activity.progress(50, 100)
    activity.log("a line")
    time.sleep(0.3)
"""


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_elsewhere(tmp_path):
    command = [sys.executable, "-c", STAGE, str(tmp_path / "stage.log")]
    environment = {"TERM": "xterm", "LANG": "C.UTF-8"}
    plain = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert plain.startswith("Compile: started\nCompile: 50/100\nCompile: done in")
    assert (tmp_path / "stage.log").read_text() == "a line\n"
    screen, terminal = pty.openpty()
    subprocess.run(command, env=environment, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    assert "━" in shown
    assert "50%" in shown


def test_text_that_the_locale_lacks_is_escaped():
    command = [sys.executable, "-c", "from tflite_forge import console; console.say('Zo\\xeb')"]
    environment = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert subprocess.check_output(command, env=environment) == b"Zo\\xeb\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--only", "cpu,gpus"], "There is no benchmark 'gpus'.\nDid you mean 'gpu'?"),
        (["--rounds", "0"], "must be 1 or more"),
        (["--target", "rk3399"], "--target is only for a kit"),
        (["--kit", "docs"], "docs exists, and is not an empty folder"),
    ],
)
def test_bench_refuses_before_it_measures(invoke, arguments, expected):
    code, output = invoke("bench", *arguments)
    assert (code, expected in output) == (2, True), output
