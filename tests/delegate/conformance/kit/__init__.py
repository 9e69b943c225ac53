"""Makes and judges models on the system under test: python -m kit.runner JOB.json."""
