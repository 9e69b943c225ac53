"""Runs a float model on many frames from a pool of threads: python3 thread_pool.py MODEL

Any thread may call an interpreter, but only one at a time. So each job borrows one from a queue.
"""

from __future__ import annotations

import argparse
import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tflite_gpu

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--device", choices=("auto", "gpu", "cpu"), default="auto")
parser.add_argument("--allow-software", action="store_true")
options = parser.parse_args()

idle: queue.Queue[tflite_gpu.Interpreter] = queue.Queue()
for _ in range(2):
    made = tflite_gpu.Interpreter(
        options.model, options.device, num_threads=1, allow_software=options.allow_software
    )
    made.allocate_tensors()
    idle.put(made)
print(made.report)


def largest_output(frame: int) -> float:
    interpreter = idle.get()
    try:
        # Your own data goes here.
        first = interpreter.get_input_details()[0]
        interpreter.set_tensor(first["index"], np.full(first["shape"], frame / 10, np.float32))
        interpreter.invoke()
        return float(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).max())
    finally:
        idle.put(interpreter)


with ThreadPoolExecutor(max_workers=4) as pool:
    for value in pool.map(largest_output, range(10)):
        print(f"largest output: {value:.6f}")
