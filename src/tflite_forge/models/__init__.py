"""Generates .tflite models with seeded weights, for the smoke test and the test suite."""
