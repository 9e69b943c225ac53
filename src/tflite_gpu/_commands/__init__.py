"""The `tflite-gpu` command."""
