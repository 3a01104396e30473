"""Tells a service when to plant a delay, and writes those that worked to truth.jsonl.

Every service's arguments end in SEED KIND=COUNT... It serves until it has so many of each kind.
"""

import collections
import contextlib
import dataclasses
import json
import random
import statistics
import sys
import threading
import time

MS = 1_000_000
SHORTEST_MS, LONGEST_MS = 15, 60
TRIES_PER_PLANT = 6

# Where a kind has none, each service brings its own.
VARIANTS = {
    "gc": ["own thread", "other thread", "automatic"],
    "gil": ["pure Python", "C call"],
    "helper": [],
    "import": ["slow body", "long source", "standard"],
    "operator": ["crowd", "gallery"],
    "slow-worker": ["decoding"],
    "sleeping-worker": [],
    "hog": ["burst"],
}
# Variants that begin so are measured by the clock, and all others by their thread's CPU time.
WAITING = ("blocking", "awaiting")


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def named(*functions):
    """The answer that names any of these. Python 3.10's frames have only the plain name."""
    plain = [function.__name__ for function in functions] if sys.version_info < (3, 11) else []
    return {"functions": [function.__qualname__ for function in functions] + plain}


@dataclasses.dataclass
class Plant:
    """One try at delaying a request. A calm request gets one without a kind."""

    kind: str = ""
    variant: str = ""
    ms: float = 0  # how long it should take
    effort: float = 0  # `ms`, corrected for the speed of this machine
    answer: dict | None = None
    span: tuple[int, int] | None = None
    spent_ns: int = 0
    request: tuple[int, int] | None = None
    goes_on: bool = False  # it needs the next request too

    @property
    def waits(self):
        return self.variant.startswith(WAITING)

    def start(self):
        self._began = now(), time.thread_time_ns()

    def stop(self, answer):
        (begin, cpu), end = self._began, now()
        self.spent_ns = end - begin if self.waits else time.thread_time_ns() - cpu
        self.answer, self.span = answer, (begin, end)

    @contextlib.contextmanager
    def timed(self, answer):
        self.start()
        yield
        self.stop(answer)

    def compute(self, function, items_per_ms):
        with self.timed(named(function)):
            function(round(self.effort * items_per_ms))

    @contextlib.contextmanager
    def slows(self, variant, *functions):
        """Yields the milliseconds that the block should add: 0, unless this is such a plant.

        The right answers are `functions`: the slow helper, and those that work for it alone.
        A function that other helpers call too is no answer, as it does not say which was slow.
        """
        if variant == self.variant:
            with self.timed(named(*functions)):
                yield self.ms if self.waits else self.effort
        else:
            yield 0


class Schedule:
    """One plant at a time, with a dozen calm requests between them."""

    def __init__(self, own_variants=()):
        counts = dict(word.split("=") for word in sys.argv if "=" in word)
        self.random = random.Random(int(sys.argv[-len(counts) - 1]))
        self.kinds = set(counts)
        self.done = False
        self._wanted = []
        for kind, count in counts.items():
            choices = VARIANTS[kind] or own_variants
            first = self.random.randrange(len(choices))
            self._wanted += [(kind, choices[(first + i) % len(choices)]) for i in range(int(count))]
        self.random.shuffle(self._wanted)
        self._tries_left = TRIES_PER_PLANT * (len(self._wanted) + 1)
        self._speeds = collections.defaultdict(lambda: 1.0)
        self._calm_ns = []
        self._plant = None
        self._due = None  # None while a request has the plant
        self._lock = threading.Lock()

    def take(self):
        """The next request's plant."""
        with self._lock:
            if self._due is None or now() < self._due or self.done:
                return Plant()
            if self._plant and self._plant.goes_on:
                self._plant.goes_on = False
            else:
                self._plant = self._next_plant()
            self._due = None
            return self._plant

    @contextlib.contextmanager
    def request(self, plant=None):
        plant = plant or self.take()
        begin = now()
        yield plant
        end = now()
        if plant.kind:
            plant.request = begin, end
            self._due = end + (0 if plant.goes_on else self.random.randint(70, 170) * MS)
        else:
            self._calm_ns.append(end - begin)
            if self._plant is None and len(self._calm_ns) >= 30:
                self._due = end

    def typical_ns(self):
        return statistics.median_low(self._calm_ns)

    def _next_plant(self):
        if self._plant:
            tried = self._wanted.pop()
            if not self._judge(self._plant):
                self._wanted.insert(0, tried)
        self._tries_left -= 1
        if not self._wanted or self._tries_left < 0:
            self.done = True
            return Plant()
        kind, variant = self._wanted[-1]
        ms = self.random.uniform(SHORTEST_MS + 2, LONGEST_MS - 2)
        return Plant(kind, variant, ms, ms * self._speeds[variant])

    def _judge(self, plant):
        """Logs the plant if its request was late, and mostly because of it."""
        if not plant.span:
            return False
        if plant.spent_ns > 0 and plant.variant != "standard":
            self._speeds[plant.variant] = plant.effort * MS / plant.spent_ns
        begin, end = plant.request
        typical = self.typical_ns()
        delay = end - begin - typical
        within = min(plant.spent_ns, min(end, plant.span[1]) - max(begin, plant.span[0]))
        if not SHORTEST_MS * MS <= delay <= LONGEST_MS * MS:
            return False
        if within < max(SHORTEST_MS * MS, 0.6 * delay):
            return False
        truth = {"kind": plant.kind, "variant": plant.variant, "answer": plant.answer}
        truth |= {"ts": begin, "end_ts": end, "delay_ns": delay, "typical_ns": typical}
        with open("truth.jsonl", "a") as file:
            print(json.dumps(truth), file=file)
        return True
