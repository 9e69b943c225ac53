"""Runs a float model on the best device: python3 run_model.py MODEL"""

import argparse

import numpy as np

import tflite_gpu

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--device", choices=("auto", "gpu", "cpu"), default="auto")
parser.add_argument("--allow-software", action="store_true")
options = parser.parse_args()

try:
    interpreter = tflite_gpu.Interpreter(
        options.model, options.device, allow_software=options.allow_software
    )
except (tflite_gpu.ModelError, tflite_gpu.NoGpuError) as error:
    raise SystemExit(error) from None
interpreter.allocate_tensors()

# Your own data goes here.
first = interpreter.get_input_details()[0]
interpreter.set_tensor(first["index"], np.full(first["shape"], 0.5, np.float32))
interpreter.invoke()
output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

print(interpreter.report)
print(f"largest output: {output.max():.6f}")
