"""An ONNX model: a backbone, and two operators whose time depends on their inputs.

The fields' numbers are those of onnx.proto.
"""

import numpy as np

WIDTH = 512
TYPES = {"float32": 1, "int64": 7}


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def node(name, operator, *inputs):
    """Its output is called NAME_out."""
    fields = b"".join(field(1, each) for each in inputs)
    return field(1, fields + field(2, f"{name}_out") + field(3, name) + field(4, operator))


def constant(name, array):
    shape = b"".join(field(1, side) for side in array.shape)
    kind = field(2, TYPES[array.dtype.name])
    return field(5, shape + kind + field(8, name) + field(9, array.tobytes()))


def value(name, dtype="float32"):
    return field(1, name) + field(2, field(1, field(1, TYPES[dtype])))


def build():
    graph = constant("weights", np.full((WIDTH, WIDTH), 1 / WIDTH, np.float32))
    graph += constant("most_boxes", np.array([100_000], np.int64))
    graph += constant("most_overlap", np.array([0.5], np.float32))
    features = "image"
    for layer in range(4):
        graph += node(f"dense_{layer}", "MatMul", features, "weights")
        graph += node(f"tanh_{layer}", "Tanh", f"dense_{layer}_out")
        features = f"tanh_{layer}_out"
    graph += node("suppress", "NonMaxSuppression", "boxes", "scores", "most_boxes", "most_overlap")
    graph += node("match_faces", "MatMul", "faces", "weights")
    for name in "image", "boxes", "scores", "faces":
        graph += field(11, value(name))
    for output in value(features), value("suppress_out", "int64"), value("match_faces_out"):
        graph += field(12, output)
    return field(1, 8) + field(7, graph + field(2, "detector")) + field(8, field(2, 17))
