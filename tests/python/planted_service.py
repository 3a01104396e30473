"""A service that knows nothing of Weft, with delays planted in some of its requests.

    planted_service.py threads|asyncio PLANT,... [REPEATS [MILLISECONDS]]

It prints each planted request's number and plant.
"""

import asyncio
import contextlib
import gc
import importlib
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PERIOD = 0.01
CALM_REQUESTS = 15
style, kinds = sys.argv[1], sys.argv[2].split(",")
repeats = int(sys.argv[3]) if len(sys.argv) > 3 else 1
delay = float(sys.argv[4]) / 1000 if len(sys.argv) > 4 else 0.04
plants = {CALM_REQUESTS * (n + 2): kind for n, kind in enumerate(kinds * repeats)}
REQUESTS = max(plants) + CALM_REQUESTS
executor = ThreadPoolExecutor(2)
reports = ThreadPoolExecutor(1, "reporter")
near, far = socket.socketpair()


def work_for(seconds):
    """The thread's CPU time at which it is done."""
    return time.thread_time() + seconds


def parse_request():
    end = work_for(0.001)
    while time.thread_time() < end:
        pass


def slow_helper():
    end = work_for(delay)
    while time.thread_time() < end:
        [n * n for n in range(500)]


def upload_statistics():
    end = work_for(2 * delay)
    while time.thread_time() < end:
        sorted(range(300), key=lambda n: -n)


def check_names():
    re.fullmatch("(a|aa)*b", "a" * LENGTH_OF_NAME)


def rotate_logs():
    end = work_for(delay)
    while time.thread_time() < end:
        sum(range(500))


def resize_image(is_slow):
    end = work_for(delay if is_slow else 0.0002)
    while time.thread_time() < end:
        sum(range(500))


def back_off():
    time.sleep(delay)


def ask_database():
    near.settimeout(delay)
    with contextlib.suppress(TimeoutError):
        near.recv(1)


def load_plugin(number):
    importlib.import_module(f"plugin{number}")


def write_plugin(number):
    parts = [f"part{number}_{n}" for n in range(40)]
    Path(f"plugin{number}.py").write_text("".join(f"import {part}\n" for part in parts))
    for part in parts:
        Path(f"{part}.py").write_text(
            f"import time\nend = time.thread_time() + {delay / len(parts)}\n"
            "while time.thread_time() < end: pass\n"
        )


def start_hog():
    """It takes this process's CPU for a while, each time that it reads a byte."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.symlink(sys.executable, "hog")
    program = (
        "import os, time\nwhile os.read(0, 1):\n"
        f" end = time.thread_time() + {2 * delay}\n while time.thread_time() < end: pass"
    )
    environment = os.environ | {"PYTHONHOME": sys.base_prefix}
    hog = subprocess.Popen(["./hog", "-c", program], stdin=subprocess.PIPE, env=environment)
    os.nice(19)
    time.sleep(0.3)
    return hog


def measure_name():
    """The length for which one call of a regular expression takes the delay."""
    for length in range(15, 50):
        began = time.thread_time()
        re.fullmatch("(a|aa)*b", "a" * length)
        if time.thread_time() - began > delay * 0.8:
            break
    return length


def do_work(number):
    plant = plants.get(number)
    match plant:
        case "helper":
            slow_helper()
        case "gc":
            gc.collect()
        case "import":
            load_plugin(number)
        case "sleep":
            back_off()
        case "io":
            ask_database()
        case "gil":
            reports.submit(upload_statistics)
        case "gil_in_c":
            reports.submit(check_names)
        case "gil_gc":
            reports.submit(gc.collect)
        case "hog":
            os.write(hog.stdin.fileno(), b"!")
    parse_request()
    return plant


def handle(number):
    plant = do_work(number)
    for _ in range(4):
        time.sleep(0.0002)
    executor.submit(resize_image, plant == "job").result()


async def maintain(job):
    job()


async def respond(number):
    plant = do_work(number)
    await asyncio.sleep(delay if plant == "await" else 0.002)
    await asyncio.get_running_loop().run_in_executor(executor, resize_image, plant == "job")


def serve_with_threads():
    due = time.monotonic()
    for number in range(REQUESTS):
        due = max(due + PERIOD, time.monotonic() + PERIOD / 5)
        time.sleep(due - time.monotonic())
        handle(number)


async def serve_with_asyncio():
    tasks = []
    for number in range(REQUESTS):
        await asyncio.sleep(PERIOD)
        tasks.append(asyncio.create_task(respond(number)))
        if job := {"task": rotate_logs, "task_sleep": back_off}.get(plants.get(number)):
            tasks.append(asyncio.create_task(maintain(job)))
    await asyncio.gather(*tasks)


sys.dont_write_bytecode = True
sys.path.insert(0, os.getcwd())
for number, plant in plants.items():
    print(number, plant)
    if plant == "import":
        write_plugin(number)
if "gil_in_c" in kinds:
    LENGTH_OF_NAME = measure_name()
if "gc" in kinds or "gil_gc" in kinds:
    gc.disable()
    cache = [[] for _ in range(int(delay * 2e7))]
    gc.collect()
    gc.enable()
if "hog" in kinds:
    hog = start_hog()
if style == "threads":
    serve_with_threads()
else:
    asyncio.run(serve_with_asyncio())
