"""Benchmarks of the build and of what it delivers, each beside its baseline."""
