"""The plants that are alike in every service: collections, imports and the hog's bursts."""

import concurrent.futures
import gc
import importlib
import pathlib
import sys
import time

from plants import MS, now

# They share much, so only the first few take 15 ms. After those, a generated one stands in.
STANDARD = ["xmlrpc.server", "doctest", "urllib.request", "unittest.mock", "importlib.metadata"]

SLOW_BODY = """
TABLE = bytearray(256)
for code in range({}):
    TABLE[code % 256] = code * code % 251
"""
MESSAGE = """
def parse_message_{0}(fields, strict=False):
    if strict and len(fields) != {0}:
        raise ValueError("message {0} is malformed")
    return dict(kind={0}, name=fields[0].strip(), size=int(fields[1]) + {0})
"""


class Chores:
    def __init__(self, schedule):
        self.background = concurrent.futures.ThreadPoolExecutor(1, "housekeeping")
        self.catalogue, self.sessions, self.expired = [], [], []
        self.standard = schedule.random.sample(STANDARD, 3)
        self.plugins = pathlib.Path("plugins").absolute()
        self.plugins.mkdir()
        self.plugin_count = 0
        sys.path.append(str(self.plugins))
        if "gc" in schedule.kinds:
            self.load_catalogue(schedule.random.uniform(22, 34))

    def load_catalogue(self, collection_ms):
        """Grows the heap until a full collection takes so long."""
        took_ms = 0
        while took_ms < collection_ms:
            self.catalogue += [[item, [item]] for item in range(15_000 + len(self.catalogue) // 8)]
            began = time.thread_time_ns()
            gc.collect()
            took_ms = (time.thread_time_ns() - began) / MS

    def do(self, plant):
        del self.expired[-30_000:]
        match plant.variant:
            case "own thread":
                self.free_memory(plant)
            case "other thread":
                self.background.submit(self.free_memory, plant)
            case "automatic":
                self.remember_sessions(plant)
            case "standard" if self.standard:
                self.load(plant, self.standard.pop(), __import__)
            case "standard" | "long source":
                plant.variant = "long source"
                source = "".join(map(MESSAGE.format, range(round(plant.effort * 10))))
                self.load(plant, self.write_plugin(source), __import__)
            case "slow body":
                source = SLOW_BODY.format(round(plant.effort * 7000))
                self.load(plant, self.write_plugin(source), importlib.import_module)
            case "burst":
                self.announce_burst(plant)

    def free_memory(self, plant):
        with plant.timed({"culprit": "gc"}):
            gc.collect()

    def remember_sessions(self, plant):
        """Keeps objects, request after request, until Python collects by itself."""

        def watch(phase, info):
            if info["generation"] == 2 and phase == "start":
                plant.start()
            elif info["generation"] == 2:
                plant.stop({"culprit": "gc"})

        gc.callbacks.append(watch)
        self.sessions += [[visit] for visit in range(8000)]
        gc.callbacks.remove(watch)
        plant.goes_on = not plant.span and len(self.sessions) < 1_000_000
        if not plant.goes_on:
            self.expired, self.sessions = self.sessions, []

    def write_plugin(self, source):
        self.plugin_count += 1
        name = f"plugin_{self.plugin_count}"
        (self.plugins / f"{name}.py").write_text(source)
        sys.path_importer_cache.pop(str(self.plugins), None)
        return name

    def load(self, plant, name, importer):
        plant.start()
        importer(name)
        plant.stop({"culprit": f"import {name}", "file": sys.modules[name].__file__})

    def announce_burst(self, plant):
        """The hog has a real-time priority, so it runs exactly when it is told to."""
        plant.spent_ns = round(plant.ms * MS)
        begin = now() + MS // 2
        plant.answer, plant.span = {"process": "logpacker"}, (begin, begin + plant.spent_ns)
        with open("bursts", "w") as bursts:
            print(*plant.span, file=bursts)
