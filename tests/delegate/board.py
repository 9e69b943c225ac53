"""Runs a test's scenario in a child process, on a system that has the built files.

A scenario is a function whose first parameter is an on_board/harness.py Harness. Only its source
travels, so it imports what it needs and takes everything else as keyword arguments. A Graph, or a
tuple of them, arrives as the path of its model file.
"""

import inspect
import itertools
import json
import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass, field, replace
from pathlib import Path

from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph

HARNESS = Path(__file__).parent / "on_board/harness.py"
PLUGIN = "libtensorflowlite_gpu_delegate.so"
_numbers = itertools.count()


@dataclass(frozen=True)
class Result:
    code: int
    output: str
    timed_out: bool = False

    @property
    def value(self):
        assert self.code == 0, self.output
        return json.loads(self.output.rpartition("\nRESULT ")[2].splitlines()[0])

    @property
    def crashed(self):
        """Ended by SIGABRT, SIGBUS or SIGSEGV."""
        return self.code in (134, 135, 139, -6, -7, -11)

    def assert_fails(self, symptom):
        assert self.code != 0, f"expected a failure with {symptom!r}:\n{self.output}"
        assert symptom in self.output, self.output


class InContainer:
    root = "/work"

    def __init__(self, system):
        self.system = system

    def write(self, name, content):
        from tflite_forge.archives import Entry

        self.system.container.put([Entry(name, content, executable=True)])
        return f"{self.root}/{name}"

    def link(self, name, target):
        self.execute(["busybox", "ln", "-sf", target, f"{self.root}/{name}"], {}, 60)

    def upload(self, folder, name):
        from tflite_forge.archives import read_folder

        self.system.container.put(read_folder(folder, name))
        return f"{self.root}/{name}"

    def launch(self, command):
        return self.system.launch(*command)

    def execute(self, command, environment, seconds):
        outcome = self.system.container.run(command, seconds=seconds, environment=environment)
        return Result(outcome.code, outcome.output, outcome.timed_out)


class OnThisMachine:
    def __init__(self, root):
        self.root = str(root)

    def write(self, name, content):
        path = Path(self.root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return str(path)

    def upload(self, folder, name):
        return str(shutil.copytree(folder, Path(self.root, name), dirs_exist_ok=True))

    def launch(self, command):
        return command

    def execute(self, command, environment, seconds):
        limited = ["timeout", "-s", "KILL", str(seconds), *command]
        done = subprocess.run(
            limited,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        return Result(done.returncode, done.stdout, done.returncode in (137, -9))


@dataclass(frozen=True)
class Board:
    machine: object
    python: str
    # The folder of the plugin, the C library and benchmark_model.
    files: str
    environment: dict
    defaults: dict = field(default_factory=dict)
    runtime: str = "tflite_runtime"
    stock: bool = False
    plugin: str = ""
    seconds: int = 300

    def but(self, **changes):
        return replace(self, **changes)

    def env(self, **changes):
        """The same board with other variables; None removes one."""
        merged = {**self.environment, **changes}
        return self.but(environment={k: str(v) for k, v in merged.items() if v is not None})

    def model(self, *graphs):
        return self.machine.write(f"models/{next(_numbers)}.tflite", serialize(*graphs))

    def command(self, *command):
        launched = self.machine.launch(list(command))
        return self.machine.execute(launched, self.environment, self.seconds)

    def attempt(self, scenario, **arguments):
        for name, value in arguments.items():
            graphs = value if isinstance(value, tuple) else (value,)
            if graphs and isinstance(graphs[0], Graph):
                arguments[name] = self.model(*graphs)
        job = {
            "name": scenario.__name__,
            "source": textwrap.dedent(inspect.getsource(scenario)),
            "arguments": arguments,
            "plugin": self.plugin or f"{self.files}/{PLUGIN}",
            "c_library": f"{self.files}/libtensorflowlite_c.so",
            "runtime": self.runtime,
            "stock": self.stock,
            "defaults": self.defaults,
        }
        path = self.machine.write(f"jobs/{next(_numbers)}.json", json.dumps(job).encode())
        return self.command(self.python, f"{self.machine.root}/harness.py", path)

    def run(self, scenario, **arguments):
        """What the scenario returns. It must succeed."""
        return self.attempt(scenario, **arguments).value

    def benchmark(self, model, *flags):
        once = ("--num_runs=1", "--min_secs=0", "--warmup_runs=1", "--warmup_min_secs=0")
        return self.command(f"{self.files}/benchmark_model", f"--graph={model}", *once, *flags)


def prove(h, model, tolerance=1e-3, **options):
    """The commonest scenario."""
    return h.prove(model, tolerance, **options)


def load_error(h, **options):
    return h.error_of(h.delegate, **options)
