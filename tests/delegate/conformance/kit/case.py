from dataclasses import dataclass

FLOAT_TOLERANCE = 1e-3
# For half precision, and for the float results of 8-bit models.
COARSE_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Case:
    """A .tflite file, and an array for each of its inputs."""

    model: bytes
    feeds: list
    # Of the largest value of each float output. An integer may be one step off.
    tolerance: float = FLOAT_TOLERANCE
    flavor: str = "float32"
    # For the reader of a failure.
    description: str = ""
