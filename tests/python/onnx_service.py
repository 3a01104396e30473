"""onnx_service.py OPERATORS RUNS MICROSECONDS_OF_REST THREADS: tests/onnx/service.cc in Python."""

import os
import pathlib
import re
import sys
import time

import onnxruntime
from onnx_models import X, chain, products

operators, runs, rest_us, threads = map(int, sys.argv[1:])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
model, x = (chain(operators), X[0, :1]) if threads == 1 else (products(operators), X)
session = onnxruntime.InferenceSession(model, options)
schedstat = os.open("/proc/thread-self/schedstat", os.O_RDONLY)


def preempted_ns():
    return int(os.pread(schedstat, 128, 0).split()[1])


total_ns = longest_ns = 0
for _ in range(runs):
    preempted_before_ns, begin_ns = preempted_ns(), time.monotonic_ns()
    session.run(None, {"x": x})
    took_ns = max(time.monotonic_ns() - begin_ns - (preempted_ns() - preempted_before_ns), 0)
    total_ns += took_ns
    longest_ns = max(longest_ns, took_ns)
    if rest_us:
        time.sleep(rest_us / 1e6)

kilobytes = dict(re.findall(r"(\w+):\s+(\d+) kB", pathlib.Path("/proc/self/status").read_text()))
print(f"mean_us {total_ns / runs / 1000:.2f}\nlongest_us {longest_ns // 1000}")
print(f"peak_kb {kilobytes['VmHWM']}\nshared_kb {kilobytes['RssShmem']}")
