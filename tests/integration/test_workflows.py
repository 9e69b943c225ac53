"""GitHub's runners cannot run here, so the workflows are linted and their commands are run."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import yaml

from tflite_forge import project
from tflite_forge.deliver import checksums
from tflite_forge.pythons import conda_package

FOLDER = project.ROOT / ".github/workflows"


def commands(workflow):
    jobs = yaml.safe_load((FOLDER / workflow).read_text())["jobs"]
    return {
        name: step["run"] for name, job in jobs.items() for step in job["steps"] if "run" in step
    }


def test_actionlint_accepts_them_and_refuses_a_mistake(workshop, tmp_path):
    def lint(*files):
        program = conda_package(workshop, "actionlint") / "bin/actionlint"
        return subprocess.run([program, *files], capture_output=True, text=True)

    done = lint(*FOLDER.iterdir())
    assert done.returncode == 0, done.stdout
    text = (FOLDER / "boards.yml").read_text()
    (tmp_path / "bad.yml").write_text(text.replace("outputs.boards) }}", "outputs.bords) }}"))
    assert '"bords" is not defined' in lint(tmp_path / "bad.yml").stdout


def test_they_run_nothing_but_our_tasks():
    for path in FOLDER.iterdir():
        for line in re.findall(r"\brun:(.*)", path.read_text()):
            assert re.fullmatch(r' (sudo )?\./forge [\w "$-]+(>> "\$GITHUB_OUTPUT")?', line)


def test_the_commands_of_boards_yml_fit_together(checkout, tmp_path):
    lines, outputs = commands("boards.yml"), tmp_path / "outputs"
    shutil.rmtree(checkout.root / "dist")

    def job(name, code=0, **variables):
        # ./forge would only make a second virtual environment first.
        line = lines[name].replace("./forge", f"{shlex.quote(sys.executable)} -m invoke")
        environment = {**checkout.environment, **variables}
        done = subprocess.run(
            line, shell=True, cwd=checkout.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    job("matrix", GITHUB_OUTPUT=str(outputs))
    matrix = {k: json.loads(v) for k, v in re.findall(r"(\w+)=(.*)", outputs.read_text())}
    (board,) = (item for item in matrix["boards"] if item["target"] == "rk3399")
    (shared,) = (item for item in matrix["compiles"] if item["compile"] == board["compile"])

    compiled = job("compile", TARGET=shared["target"]).strip().partition(": ")[2]
    # All that the artifact store keeps: the files, without their modes.
    shutil.copytree(compiled, tmp_path / "artifact", copy_function=shutil.copyfile)
    checkout.forget("compiled", "packages")
    shutil.copytree(tmp_path / "artifact", compiled)
    assert "Compile" not in job("board", TARGET=board["target"])
    assert checksums(checkout.root / "dist/rk3399") == checksums(project.ROOT / "dist/rk3399")

    assert "dist/amlogic-g12b holds no build" in job("release", code=1)
