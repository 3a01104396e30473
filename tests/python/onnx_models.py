"""Models from `x` to the output of their last node, `step N`."""

import numpy as np
from detector_model import constant, field, node, value

SIDE = 64
X = np.ones((SIDE, SIDE), np.float32)


def steps(name, count, operator, *more_inputs, constants=b""):
    graph = constants + field(2, name) + field(11, value("x"))
    last = "x"
    for step in range(count):
        graph += node(f"step {step}", operator, last, *more_inputs)
        last = f"step {step}_out"
    return field(1, 8) + field(7, graph + field(12, value(last))) + field(8, field(2, 17))


def chain(count):
    """Small operators, which the runtime does not fuse."""
    return steps("chain", count, "Cos")


def products(count):
    """With X as the input, each is just large enough for a thread pool to share it."""
    return steps("products", count, "MatMul", "weights", constants=constant("weights", X / SIDE))
