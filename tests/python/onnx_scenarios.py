"""onnx_scenarios.py NAME: uses onnxruntime in one way, and prints what it sees.

It knows nothing of Weft.
"""

import copy
import functools
import gc
import glob
import inspect
import json
import multiprocessing
import os
import pathlib
import pickle
import queue
import re
import signal
import sys
import threading
import time
import traceback

import numpy as np
import onnxruntime as ort
from onnx_models import SIDE, X, products

LARGE = np.ones((20_000, SIDE), np.float32)


def options_with(threads=1, **settings):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    for name, setting in settings.items():
        setattr(options, name, setting)
    return options


def open_session(count=3, **settings):
    return ort.InferenceSession(products(count), options_with(**settings))


def run(session, times=1, options=None, x=X):
    return sum(float(session.run(None, {"x": x}, options)[0].sum()) for _ in range(times))


def show_failure(function, *arguments):
    try:
        function(*arguments)
    except Exception:
        print(re.sub("0x[0-9a-f]+", "ADDRESS", traceback.format_exc()))
    else:
        print("no failure")


def in_threads(count, function):
    threads = [threading.Thread(target=function) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def network(path, runs):
    """As tests/onnx/run.cc does."""
    session = ort.InferenceSession(path, options_with(threads=2))
    (image,) = session.get_inputs()
    for _ in range(int(runs)):
        outputs = session.run(None, {image.name: np.full(image.shape, 0.5, np.float32)})
    print(float(outputs[0].flat[0]).hex())


def every_method():
    session = open_session()
    x = ort.OrtValue.ortvalue_from_numpy(X)
    print(run(session))
    print(session.run_with_ort_values(None, {"x": x})[0].numpy().sum())
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("step 2_out")
    session.run_with_iobinding(binding)
    print(binding.copy_outputs_to_cpu()[0].sum())
    native = ort.capi._pybind_state
    feeds, fetches = native.OrtValueVector(), native.OrtValueVector()
    feeds.push_back(x._ortvalue)
    cpu = native.OrtDevice(native.OrtDevice.cpu(), native.OrtDevice.default_memory(), 0)
    session.run_with_ortvaluevector(ort.RunOptions(), ["x"], feeds, ["step 2_out"], fetches, [cpu])
    print(fetches[0].numpy().sum())
    del binding, feeds, fetches
    session.set_providers(["CPUExecutionProvider"])
    print(run(session))


def asynchronous():
    session = open_session(threads=2)
    answers = queue.Queue()

    def answer(outputs, number, error):
        answers.put((number, [float(each.sum()) for each in outputs], error))

    inputs = {}
    for number in range(20):
        inputs["x"] = LARGE[:, :1] if number == 7 else LARGE[: number + 1]
        session.run_async(None, inputs, answer, number)
    print(sorted(answers.get() for _ in range(20)))
    show_failure(session.run_async, None, {"x": X}, "no function", 0)
    show_failure(open_session().run_async, None, {"x": X}, answer, 0)
    # The module hangs if the session ends while its thread is still in the callback.
    time.sleep(0.5)


def errors():
    show_failure(ort.InferenceSession, "missing.onnx")
    show_failure(ort.InferenceSession, b"no model")
    session = open_session()
    show_failure(session.run, "no list", {"x": np.zeros(1)})
    show_failure(session.run, None, {"x": X}, "no options")
    show_failure(session.run, None, {"x": X[:, :1]})
    show_failure(session.run, None, {})
    print(run(session))


def looks():
    class Model(ort.InferenceSession):
        def __init__(self, model):
            super().__init__(model, options_with())
            self.model = model

        def __reduce__(self):
            return Model, (self.model,)

    print(run(copy.deepcopy(Model(products(3)))))
    options = options_with(profile_file_prefix="mine")
    session = ort.InferenceSession(products(3), options)
    for seen in options, session.get_session_options():
        print(seen.enable_profiling, seen.profile_file_prefix)
    print(session.get_profiling_start_time_ns(), repr(session.end_profiling()), run(session))
    show_failure(pickle.dumps, session)
    print(inspect.signature(session.run), sorted(vars(session)), dir(ort.RunOptions))
    print(ort.RunOptions.add_run_config_entry.__doc__, ort.RunOptions.terminate.__doc__)
    print(sorted(sys.modules))


def own_profile():
    session = open_session(enable_profiling=True, profile_file_prefix="mine")
    run(session, 5)
    print(session.get_profiling_start_time_ns() > 0)
    name = session.end_profiling()
    run(open_session(enable_profiling=True, profile_file_prefix="unended"), 2)
    for path in name, *glob.glob("unended*"):
        events = json.loads(pathlib.Path(path).read_text())
        print(sum(event["name"].endswith("_kernel_time") for event in events))
        os.remove(path)


def shared_options():
    session = open_session(threads=2)
    options = ort.RunOptions()
    options.logid = "mine"
    results = []
    in_threads(4, lambda: results.append(run(session, 10, options)))
    print(results, options.logid, options.terminate)
    # The runtime refuses this entry's value, if that reaches it.
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "nothing:0")
    show_failure(run, session, 1, options)


def terminated():
    session = open_session(700)
    options = ort.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    try:
        # It would take many seconds.
        run(session, 1, options, np.ones((200_000, SIDE), np.float32))
    except Exception as error:
        print("terminate flag" in str(error))
    show_failure(run, session, 1, options)


def interrupted():
    class Alarm(Exception):
        pass

    def ring(*_):
        raise Alarm

    session, options = open_session(), ort.RunOptions()
    signal.signal(signal.SIGALRM, ring)
    for turn in range(300):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-5 * (1 + turn))
            run(session, 10**5, options)
            print("an exception was lost")
        except Alarm:
            pass


def work_in_child(session=None):
    print(run(session or open_session(), 400), flush=True)


def children():
    session = open_session()
    run(session, 2)
    for method, arguments in ("fork", (session,)), ("spawn", ()):
        child = multiprocessing.get_context(method).Process(target=work_in_child, args=arguments)
        child.start()
        child.join()


def fork_amid_runs():
    def serve():
        while not done:
            run(session, x=LARGE[:500])

    done = False
    session = open_session()
    server = threading.Thread(target=serve)
    server.start()
    for _ in range(10):
        # The runtime's own locks may be held just then, so the child makes its own session.
        child = multiprocessing.get_context("fork").Process(target=work_in_child)
        child.start()
        child.join()
    done = True
    server.join()


def crowd(pool):
    """Threads begin at once, on sessions that are new."""
    settings = {"threads": 2}
    if pool == "shared":
        ort.set_global_thread_pool_sizes(2, 1)
        settings = {"threads": 0, "use_per_session_threads": False}
    results = []
    for _ in range(10):
        session = open_session(30, **settings)
        in_threads(4, functools.partial(lambda one: results.append(run(one, 15)), session))
    print(results)


def requests():
    def handle():
        run(session, 2)

    session = open_session()
    for _ in range(3):
        handle()


def never_released():
    def keep(session):
        run(session, 3)
        done.set()
        time.sleep(1000)

    done = threading.Event()
    threading.Thread(target=keep, args=(open_session(),), daemon=True).start()
    done.wait()


def beside_a_busy_thread():
    def spin():
        while not done:
            pass

    done = False
    session = open_session()
    sys.setswitchinterval(0.02)
    threading.Thread(target=spin).start()
    run(session, 10, x=LARGE)
    done = True


def from_lists():
    run(open_session(), 3, x=LARGE[:5000].tolist())


def growth():
    """Prints the kB that a second round adds."""

    def use():
        for _ in range(100):
            run(open_session(), 2)
        for _ in range(10_000):
            options = ort.RunOptions()
            for each in options, shared:
                each.add_run_config_entry("key", "value")
            run(session, 1, options)
            run(session, 1, shared)
        gc.collect()
        status = pathlib.Path("/proc/self/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    ort.set_default_logger_severity(4)
    session, shared = open_session(10, threads=2), ort.RunOptions()
    before = use()
    print(use() - before)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
