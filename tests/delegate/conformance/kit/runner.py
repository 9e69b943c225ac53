"""Judges a job's cases in child processes, each case under a time limit.

A child serves until it crashes or overruns, since starting a GPU driver takes longer than a case.
Prints a line of JSON for each case. A case is a seed, a fault's name or a .tflite file's path.
"""

import json
import multiprocessing
import os
import sys
import time
from multiprocessing.connection import wait

import numpy as np

from .case import COARSE_TOLERANCE, FLOAT_TOLERANCE, Case
from .cpu import open_model
from .faults import FAULTS
from .generate import generate
from .judge import judge

MARK = "VERDICT "


def _stored(path):
    with open(path, "rb") as file:
        model = file.read()
    interpreter, random, feeds = open_model(model), np.random.default_rng(0), []
    for item in interpreter.get_input_details():
        low, high = (0, 1) if item["dtype"] == np.float32 else (0, 127)
        feeds.append(random.uniform(low, high, item["shape"]).astype(item["dtype"]))
    types = {item["dtype"] for item in interpreter.get_tensor_details()}
    return Case(model, feeds, COARSE_TOLERANCE if types & {np.int8, np.uint8} else FLOAT_TOLERANCE)


def _make(name):
    if isinstance(name, int):
        return generate(name)
    return FAULTS[name].make() if name in FAULTS else _stored(name)


def _serve(pipe, job):
    # The delegate warns of each op that it declines, and upstream's prints whole shaders.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        name = pipe.recv()
        try:
            pipe.send(judge(_make(name), job, pipe.send))
        except Exception as error:
            pipe.send({"status": "error", "detail": f"{type(error).__name__}: {error}"[:2000]})


class Worker:
    def __init__(self, job):
        self.seconds = job["seconds"]
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(theirs, job), daemon=True
        )
        self.process.start()
        theirs.close()

    def begin(self, name):
        self.verdict = {"case": name, "stage": "cpu"}
        self.deadline = time.monotonic() + self.seconds
        self.pipe.send(name)

    def stop(self):
        self.process.kill()
        self.process.join()

    def poll(self):
        """Whether the case has ended."""
        try:
            while "status" not in self.verdict and self.pipe.poll():
                self.verdict |= self.pipe.recv()
        except EOFError:
            self.process.join()
            self.verdict |= {"status": "crash", "detail": f"exit code {self.process.exitcode}"}
        if "status" not in self.verdict and time.monotonic() > self.deadline:
            self.stop()
            self.verdict |= {"status": "timeout", "detail": f"over {self.seconds} s"}
        return "status" in self.verdict


def run(job):
    waiting, busy = job["cases"][::-1], []
    while waiting or busy:
        while waiting and len(busy) < (job["workers"] or len(os.sched_getaffinity(0))):
            busy.append(Worker(job))
            busy[-1].begin(waiting.pop())
        wait([worker.pipe for worker in busy], timeout=1)
        for worker in [worker for worker in busy if worker.poll()]:
            if worker.verdict["status"] == "ok":
                del worker.verdict["description"]
            print(MARK + json.dumps(worker.verdict), flush=True)
            # After a failure, the driver's state is suspect.
            if waiting and worker.verdict["status"] in ("ok", "wrong"):
                worker.begin(waiting.pop())
            else:
                worker.stop()
                busy.remove(worker)


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        run(json.load(file))
