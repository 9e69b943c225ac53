"""YAML files become frozen, typed objects here, and nowhere else."""
