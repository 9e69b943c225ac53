import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from tflite_forge import project
from tflite_forge.deliver import checksums, verify

SMALL_PROJECT = Path(__file__).parent / "small_project"


class Checkout:
    """A copy of the project and of its cache, which a test may damage. The engine is shared."""

    SMALL = ("build", "--target=x86_64", "--recipe=small")

    def __init__(self, folder, workshop):
        self.root, self.cache = folder / "my checkout é", folder / "my cache é"
        shutil.copytree(project.ROOT, self.root, ignore=_unwanted)
        for kind in ("downloads", "sources", "compiled", "packages", "smoke"):
            (self.cache / kind).mkdir(parents=True)
            for entry in (workshop.cache.root / kind).iterdir():
                if entry.suffix != ".partial":
                    (self.cache / kind / entry.name).symlink_to(entry)
        self._real_cache = workshop.cache.root
        self.dist = self.root / "dist/x86_64"
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(self.root / "src"),
            "TFLITE_FORGE_CACHE": str(self.cache),
            "DOCKER_HOST": workshop.engine.address,
        }

    def start(self, *arguments, prefix=(), **options):
        return subprocess.Popen(
            [*prefix, sys.executable, "-m", "invoke", *(arguments or ("build", "--target=x86_64"))],
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A test run in the background inherits an ignored SIGINT.
            preexec_fn=options.pop("preexec_fn", _heed_ctrl_c),
        )

    def finish(self, process, code=0):
        output = process.communicate(timeout=3600)[0]
        assert process.returncode == code, output
        assert "Traceback" not in output
        return output

    def run(self, *arguments, code=0, **options):
        return self.finish(self.start(*arguments, **options), code)

    def append(self, name, text):
        with (self.root / name).open("a") as file:
            file.write(text)

    def replace(self, name, old, new):
        content = (self.root / name).read_text()
        assert old in content
        (self.root / name).write_text(content.replace(old, new))

    def forget(self, *kinds):
        """Empties these parts of the cache."""
        for kind in kinds:
            shutil.rmtree(self.cache / kind, ignore_errors=True)

    def share(self, kind):
        """Lets what this checkout makes in one part of the cache outlast the test."""
        self.forget(kind)
        (self.cache / kind).symlink_to(self._real_cache / kind)

    def shrink(self):
        """Adds the recipe 'small': the real toolchain on a few files, in place of TensorFlow."""
        for path in (self.root / "native/cmake").glob("*.cmake"):
            if path.name != "toolchain.cmake":
                path.write_text("")
        shutil.copytree(SMALL_PROJECT, self.root / "native/cmake", dirs_exist_ok=True)
        shutil.copytree(SMALL_PROJECT, self.root / "native/bazel", dirs_exist_ok=True)
        book = yaml.load((self.root / "recipes.yaml").read_text(), yaml.BaseLoader)
        book["recipes"]["small"] = {"extends": "default", "artifacts": ["plugin"]}
        book["inputs"] = {
            name: item
            for name, item in book["inputs"].items()
            if item.get("into", name) in ("tensorflow", "toolchain", "bazel", "skylib")
        }
        (self.root / "recipes.yaml").write_text(yaml.safe_dump(book))
        self.forget("compiled")

    def small_library(self):
        (path,) = self.cache.glob("compiled/*/libplugin.so")
        return path.read_bytes()

    def wait_for_log(self, process, pattern, text):
        while not any(text in log.read_text() for log in self.cache.glob(f"logs/{pattern}")):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)

    def delivered(self):
        verify(self.dist)
        assert [path.name for path in self.dist.parent.iterdir()] == ["x86_64"]
        return checksums(self.dist)

    def unfinished(self):
        return list(self.cache.glob("*/*.partial")) + list(self.cache.glob("*.partial"))


def _unwanted(folder, names):
    outputs = ("dist", "release", "tests") if Path(folder) == project.ROOT else ()
    return [name for name in names if name.startswith(".") or name in (*outputs, "__pycache__")]


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def checkout(tmp_path: Path, workshop):
    """With a sound dist/x86_64, made from the cache."""
    made = Checkout(tmp_path, workshop)
    made.run()
    return made
