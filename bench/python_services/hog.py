"""Takes its CPU from BEGIN to END, for each such line of its input. `run` gives it the priority."""

import pathlib
import sys
import time

from plants import now

pathlib.Path("/proc/self/comm").write_text("logpacker")
for line in sys.stdin:
    begin, end = map(int, line.split())
    time.sleep(max(0, begin - now()) / 1e9)
    while now() < end:
        pass
