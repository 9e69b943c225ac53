"""Random choices of shapes and operands, for graphs whose right answer is well defined."""

import math
from collections import ChainMap

import numpy as np

from .sketch import Sketch, Unusable

LARGEST_TENSOR = 60_000
# Rounding is imitated by noise of this size, relative to a tensor's largest value.
NOISE = 1e-3
# Their results jump, so only operands that no arithmetic has touched are free of noise.
JUMPS = {"CAST", "CEIL", "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "ROUND", "SIGN", "ARG_MAX"}


class Draw(Sketch):
    """Refuses an op that would magnify rounding errors more than `gain` times.

    That is judged on the CPU alone, so it cannot excuse a fault of the GPU.
    """

    def __init__(self, seed, gain, allowed=None):
        super().__init__(seed)
        self.gain, self.allowed = gain, allowed
        # The error that each computed tensor may carry.
        self.errors = {}

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def choose(self, *options):
        return options[self.random.integers(len(options))]

    def between(self, low, high):
        """Both ends included."""
        return int(self.random.integers(low, high + 1))

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def channels(self):
        if self.chance(0.08):
            return self.choose(24, 32, 33, 48, 64, 100, 128)
        return self.choose(1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 16)

    def shape(self, rank):
        shape = [self.between(1, 20 if self.chance(0.1) else 7) for _ in range(rank)]
        if rank >= 3:
            shape[0] = 1 if self.chance(0.65) else self.between(2, 4)
        if rank:
            shape[-1] = self.channels()
        return shape if math.prod(shape) <= LARGEST_TENSOR // 4 else self.shape(rank)

    def numbers(self, shape, positive=False):
        if positive:
            return self._noise(shape, 0.5, 2)
        values = self._noise(shape, -2, 2)
        if self.chance(0.1):
            return np.asarray(np.round(values * 2) / 2)  # For ties and zeros.
        return np.asarray(values * 20) if self.chance(0.05) else values

    def _known(self, fits, dtype=np.float32):
        return [t for t in self.values if t.data is None and t.dtype == dtype and fits(t)]

    def operand(self, *ranks, positive=False):
        """Mostly the newest tensor that fits, else an older one or a new input."""
        ranks = ranks or (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5)
        known = self._known(
            lambda t: len(t.shape) in ranks and (not positive or self.values[t].min() > 0.1)
        )
        if known and self.chance(0.9):
            return known[-1] if self.chance(0.7) else self.choose(*known)
        return self.given(self.numbers(self.shape(self.choose(*ranks)), positive))

    def partner(self, shape, positive=False, constant=0.45):
        """A constant, a tensor that the graph has already, or a new input."""
        if self.chance(constant):
            return self.constant(self.numbers(shape, positive))
        known = self._known(
            lambda t: t.shape == tuple(shape) and (not positive or self.values[t].min() > 0.1)
        )
        if known and self.chance(0.6):
            return self.choose(*known)
        return self.given(self.numbers(shape, positive))

    def mask(self, shape):
        known = self._known(lambda t: t.shape == tuple(shape), bool)
        if known and self.chance(0.8):
            return known[-1]
        values = np.asarray(self.random.random(shape) < 0.5)
        return self.constant(values, bool) if self.chance(0.2) else self.given(values)

    def broadcast(self, shape):
        """A shape that can be broadcast with `shape`."""
        kind = self.choose("same", "same", "channels", "scalar", "any", "any", "wider")
        if kind == "same":
            return list(shape)
        if kind == "wider":
            wide = [self.between(1, 3) if size == 1 else self.choose(1, size) for size in shape]
            return [self.between(1, 3), *wide] if len(shape) < 4 and self.chance(0.3) else wide
        kept = [
            size if {"channels": k == len(shape) - 1, "any": self.chance(0.5)}.get(kind) else 1
            for k, size in enumerate(shape)
        ]
        return kept[self.between(0, len(kept)) :] if self.chance(0.5) else kept

    def _jitter(self, values):
        return self._noise(values.shape, -NOISE, NOISE) * np.abs(values).max()

    def admit(self, op, results, run):
        if self.allowed is not None and op.code not in self.allowed:
            raise Unusable(f"{op.code} has no such form")
        if all(tensor is None or tensor.data is not None for tensor in op.inputs):
            raise Unusable("a converter would have folded it")
        for result in results:
            if not 0 < result.size <= LARGEST_TENSOR:
                raise Unusable("too large or empty")
            if result.dtype == np.float32 and not 0.02 < np.abs(result).max() < 300:
                raise Unusable("its values leave the range of half precision")

        jumps = op.code in JUMPS or results[0].dtype != np.float32
        floats = [t for t in op.inputs if t and t.data is None and t.dtype == np.float32]
        errors = {
            t: self.errors.get(t, 0 if jumps else self._jitter(self.values[t])) for t in floats
        }
        for sign in (1, -1):
            off = {t: np.asarray(self.values[t] + sign * e) for t, e in errors.items()}
            drifts = [
                np.asarray(moved, np.float32) - result
                for moved, result in zip(run(ChainMap(off, self.values)), results, strict=True)
            ]
            for drift, result in zip(drifts, results, strict=True):
                if not np.abs(drift).max() <= self.gain * NOISE * np.abs(result).max():
                    raise Unusable("it magnifies rounding errors")
        for output, drift, result in zip(op.outputs, drifts, results, strict=True):
            if result.dtype == np.float32:
                self.errors[output] = drift + self._jitter(result) / 2
