"""The usual work of a request: Python code, between calls that release the GIL."""

import random
import zlib

_random = random.Random(0)
WORDS = ["".join(_random.choices("etaoinshrdlu", k=_random.randint(2, 9))) for _ in range(2000)]
WEIGHTS = [_random.random() for _ in range(1000)]


def passages():
    """Ten of them make a request."""
    return [" ".join(WORDS[start : start + 1200]) for start in _random.sample(range(800), 10)]


def tokenize(passage):
    return [len(word) * ord(word[0]) % len(WEIGHTS) for word in passage.split()]


def novelty(passage):
    return len(zlib.compress(passage.encode())) / len(passage)


def relevance(passage):
    total = 0.0
    for token in tokenize(passage):
        total += WEIGHTS[token]
    return total * novelty(passage)
