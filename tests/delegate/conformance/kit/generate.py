"""One model for each seed: a lone op, or a short graph with several outputs."""

import itertools
from functools import partial

import numpy as np

from . import arithmetic, flavors, layers, movement
from .cpu import infer, open_model
from .draw import Draw
from .sketch import Unusable

STEPS = {**arithmetic.WEIGHTS, **movement.WEIGHTS, **layers.WEIGHTS}
STEP_BAG = [step for step, weight in STEPS.items() for _ in range(weight)]

# How to store it, the ops that it may have, and how much they may magnify rounding errors.
FLAVORS = [
    *[(flavors.float32, None, 5)] * 5,
    *[(flavors.fp16_weights, None, 5)] * 2,
    *[(flavors.quantized, flavors.QUANTIZABLE, 2.5)] * 3,
    (partial(flavors.quantized, dtype=np.uint8), flavors.QUANTIZABLE, 2.5),
    (flavors.int8_weights, flavors.QUANTIZABLE, 2.5),
]


def _draw(d):
    graph, wanted = d.graph, d.choose(1, 1, 1, 2, 2, 3, 3, 4, 6)
    for _ in range(20):
        known = dict(d.values)
        counts = len(graph.tensors), len(graph.inputs), len(graph.ops)
        try:
            d.choose(*STEP_BAG)(d)
        except Unusable:
            d.values = known
            del graph.tensors[counts[0] :], graph.inputs[counts[1] :], graph.ops[counts[2] :]
        if len(graph.ops) >= wanted:
            break
    if not graph.ops:
        raise Unusable("no op was drawn")
    read = {tensor for op in graph.ops for tensor in op.inputs}
    made = [tensor for op in graph.ops for tensor in op.outputs]
    # A few results go unread, and some are both read and returned.
    outputs = [t for t in made[:-1] if d.chance(0.25 if t in read else 0.9)]
    graph.finish(*outputs, made[-1])


def generate(seed):
    store, allowed, gain = FLAVORS[seed % len(FLAVORS)]
    for attempt in itertools.count():
        d = Draw((seed, attempt), gain, allowed)
        try:
            _draw(d)
            case = store(d)
        except Unusable:
            continue
        try:
            infer(open_model(case.model), case.feeds)
        except (RuntimeError, ValueError):
            continue  # The CPU has no kernel for this form.
        return case
