"""Generates .tflite models with seeded weights, for the smoke test and the test suite."""

# What shapes a generated network, for the key of a stage that uses one.
CODE = ("models/flatbuffer.py", "models/graph.py", "models/networks.py")
