"""Draws ops that move elements about. Each function adds one to its Draw."""

import math

import numpy as np

RANKS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5)


def _divisor(d, size):
    return d.choose(*(n for n in range(1, size + 1) if size % n == 0))


def reshape(d):
    x = d.operand()
    rest, shape = math.prod(x.shape), []
    for _ in range(d.between(0, 3)):
        shape.append(1 if not shape and d.chance(0.5) else _divisor(d, rest))
        rest //= shape[-1]
    d.op("RESHAPE", x, d.ints(x.shape if d.chance(0.15) else [*shape, d.choose(rest, -1)]))


def change_rank(d):
    x = d.operand()
    ones = [k for k, size in enumerate(x.shape) if size == 1]
    if ones and d.chance(0.7):
        d.op("SQUEEZE", x, SqueezeDims=[d.choose(*ones)] if d.chance(0.7) else [])
    else:
        d.op("EXPAND_DIMS", x, d.ints(d.axis(len(x.shape) + 1)))


def transpose(d):
    x = d.operand(*RANKS)
    d.op("TRANSPOSE", x, d.ints(d.random.permutation(len(x.shape))))


def plain_slice(d):
    x = d.operand(*RANKS)
    begin = [d.choose(0, d.between(0, size - 1)) for size in x.shape]
    sizes = [d.choose(-1, d.between(1, n - b)) for n, b in zip(x.shape, begin, strict=True)]
    d.op("SLICE", x, d.ints(begin), d.ints(sizes))


def strided_slice(d):
    x = d.operand(*RANKS)
    walks = []
    for size in x.shape[: d.between(1, len(x.shape)) if d.chance(0.15) else None]:
        low = d.between(0, size - 1)
        high, step = d.between(low, size - 1), d.choose(1, 1, 1, 2, 3, -1, -2)
        begin, end = (low, high + 1) if step > 0 else (high, low - 1 - size)
        walks.append((begin - d.choose(0, 0, size), d.choose(end, end, 99 * step), step))

    def mask(probability):
        return d.between(0, 2 ** len(walks) - 1) if d.chance(probability) else 0

    masks = {"BeginMask": mask(0.5), "EndMask": mask(0.5), "ShrinkAxisMask": mask(0.25)}
    # The CPU leaves the result unwritten if it drops an axis that it walks backwards.
    masks["ShrinkAxisMask"] &= sum(1 << k for k, walk in enumerate(walks) if walk[2] > 0)
    if d.chance(0.15):
        masks[d.choose("EllipsisMask", "NewAxisMask")] = 1 << d.between(0, len(walks) - 1)
    d.op("STRIDED_SLICE", x, *map(d.ints, zip(*walks, strict=True)), **masks)


def split(d):
    x = d.operand(*RANKS)
    axis = d.axis(len(x.shape))
    size, code = x.shape[axis], d.choose("SPLIT", "SPLIT_V", "UNPACK")
    if code == "SPLIT_V" and size > 1:
        first = d.between(1, size - 1)
        d.ops(code, [x, d.ints([first, d.choose(-1, size - first)]), d.ints(axis)], 2, NumSplits=2)
    elif code == "UNPACK" and size < 10:
        d.ops(code, [x], size, Num=size, Axis=axis)
    else:
        count = _divisor(d, math.gcd(size, 12))
        d.ops("SPLIT", [d.ints(axis), x], count, NumSplits=count)


def concatenate(d):
    x = d.operand(*RANKS)
    axis, parts = d.choose(-1, d.axis(len(x.shape))), [x]
    for _ in range(d.choose(0, 1, 1, 1, 1, 2, 3, 9)):
        shape = list(x.shape)
        shape[axis] = d.choose(shape[axis], d.between(1, 8))
        parts.insert(d.between(0, len(parts)), d.partner(shape, constant=0.15))
    d.op("CONCATENATION", *parts, Axis=axis)


def pack(d):
    x = d.operand(0, 1, 2, 3, 3, 4)
    parts = [x, *(d.partner(x.shape, constant=0.2) for _ in range(d.between(0, 3)))]
    d.op("PACK", *parts, ValuesCount=len(parts), Axis=d.axis(len(x.shape) + 1))


def pad(d, x=None):
    x, code = x or d.operand(*RANKS), d.choose("PAD", "PAD", "PADV2", "MIRROR_PAD")
    spatial = len(x.shape) == 4 and d.chance(0.5)
    pads = [
        [d.between(0, min(3, size - 1) if code == "MIRROR_PAD" else 3) for _ in "ab"]
        if (k in (1, 2) if spatial else d.chance(0.6))
        else [0, 0]
        for k, size in enumerate(x.shape)
    ]
    if code == "MIRROR_PAD":
        return d.op(code, x, d.ints(pads), Mode=d.choose(0, 1))
    value = [d.partner(d.choose([], [1]), constant=0.8)] if code == "PADV2" else []
    return d.op(code, x, d.ints(pads), *value)


def tile(d):
    x = d.operand(*RANKS)
    d.op("TILE", x, d.ints([d.choose(1, 1, 2, 3) for _ in x.shape]))


def gather(d):
    embedding = d.chance(0.3)
    x = d.weights(d.between(2, 30), d.channels()) if embedding else d.operand(*RANKS)
    axis = 0 if embedding else d.axis(len(x.shape))
    batches = d.between(0, axis) if axis > 0 and d.chance(0.3) else 0
    shape = [*x.shape[:batches], *(d.between(1, 5) for _ in range(d.choose(0, 1, 1, 1, 2)))]
    picks = np.asarray(d.random.integers(0, x.shape[axis], shape), d.choose(np.int32, np.int64))
    indices = d.given(picks) if embedding or d.chance(0.3) else d.constant(picks, picks.dtype)
    d.op("GATHER", x, indices, Axis=axis, BatchDims=batches)


def one_hot(d):
    depth, rank = d.channels(), d.between(1, 3)
    indices = d.given(d.random.integers(-1, depth + 1, d.shape(rank), np.int32))
    on, off = d.constant(d.choose(1, 2.5)), d.constant(d.choose(0, -1))
    d.op("ONE_HOT", indices, d.ints(depth), on, off, Axis=d.choose(-1, d.between(0, rank)))


def shuffle(d):
    block, (batch, height, width, channels) = d.choose(2, 2, 3), d.shape(4)
    if d.chance(0.5):
        x = d.partner([batch, height * block, width * block, channels], constant=0)
        d.op("SPACE_TO_DEPTH", x, BlockSize=block)
    else:
        x = d.partner([batch, height, width, channels * block * block], constant=0)
        d.op("DEPTH_TO_SPACE", x, BlockSize=block)


WEIGHTS = {
    reshape: 4,
    change_rank: 1,
    transpose: 3,
    plain_slice: 2,
    strided_slice: 3,
    split: 3,
    concatenate: 4,
    pack: 1,
    pad: 4,
    tile: 1,
    gather: 2,
    one_hot: 1,
    shuffle: 1,
}
