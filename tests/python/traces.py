"""Traces for the tests of the package's analysing half, which import it into pytest's process."""

import json
import random
import sys

from support import BUILD, SOURCE

sys.path.insert(0, f"{BUILD}/python")
import weft

RECORDING = SOURCE / "tests/data/v1.weft"
EVERY_COLUMN = SOURCE / "tests/perfetto/every_column.txt"


def write_steps(path, count=60, slower=1, name="step"):
    """Chrome JSON with a step every 10 ms. Steps 17, 117, ... spend 5 ms more in decode."""
    chance = random.Random(count)
    events = []
    for step in range(count):
        decode = (1000 + chance.randrange(20)) * slower + (5000 if step % 100 == 17 else 0)
        common = {"ph": "X", "pid": 1, "tid": 1, "ts": 10_000 * step}
        events.append(common | {"name": name, "dur": decode + 500, "args": {"n": step}})
        events.append(common | {"name": "decode", "dur": decode, "cat": chance.choice(["é", "b"])})
    path.write_text(json.dumps(events))
    return path


__all__ = ["EVERY_COLUMN", "RECORDING", "weft", "write_steps"]
