"""--per and --probe for Python's functions."""

import random

import pytest
from support import DEBIAN_PYTHON, find_python, require_root

FRAMES = "select stream, number, status from frame order by stream, number"
SLICES = "select name, count(*) from slice where category = 'probe' group by name"
# Each slice, with the stream and number of its frame, and whether it threw.
CALLS = """select name, coalesce(stream || ' ' || number, ''),
    exists(select 1 from args where args.arg_set_id = slice.arg_set_id and key = 'threw')
    from slice left join frame on frame.id = frame_id where category = 'probe' order by slice.ts"""


def record(shell, arguments, launcher="weft"):
    """Returns the program's output, and the recorder's lines before it has written."""
    outcome = shell.run(f"{launcher} record {arguments}")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout, outcome.stderr.partition("weft: wrote")[0].splitlines()


def frames(stream, count):
    return [(stream, str(number), "ok") for number in range(count)]


def test_calls_are_frames_and_slices(shell, python):
    shell.write(
        "app.py",
        """
        class Service:
            def handle(self, depth):
                if depth:
                    self.handle(depth - 1)
                check(depth)

        def check(depth):
            if depth == 2:
                raise ValueError

        Service().handle(1)
        try:
            Service().handle(2)
        except ValueError:
            check(0)
        """,
    )
    assert record(shell, f"--per handle --probe 'ch?ck' -- {python} app.py") == ("", [])
    assert shell.query(FRAMES) == frames("handle", 2)
    assert shell.query(CALLS) == [
        *[("Service.handle", "handle 0", "0")] * 2,
        *[("check", "handle 0", "0")] * 2,
        ("Service.handle", "handle 1", "1"),
        *[("Service.handle", "handle 1", "0")] * 2,
        *[("check", "handle 1", "0")] * 2,
        ("check", "handle 1", "1"),
        ("check", "", "0"),
    ]
    assert shell.query("select count(*) from instant where category = 'probe'") == [("0",)]


def test_each_way_to_name_a_function(shell, python):
    names = ["a", "Service.b", "pkg.service.Service.c", "service.py:d", "pkg/service.py:Service.e"]
    names += ["pkg.service:f", "pkg.in_package", "app.outer.inner"]
    methods = "".join(f"    def {name}(self): pass\n" for name in "abcdef")
    shell.write("pkg/service.py", f"class Service:\n{methods}")
    shell.write("pkg/other.py", f"class Other:\n{methods.replace('def a', 'def z')}")
    shell.write("pkg/__init__.py", "def in_package(): pass")
    shell.write(
        "app.py",
        """
        import pkg.other, pkg.service

        def outer():
            def inner(): pass
            inner()

        for name in "zbcdef": getattr(pkg.other.Other(), name)()
        for name in "abcdef": getattr(pkg.service.Service(), name)()
        pkg.in_package()
        outer()
        """,
    )
    options = " ".join(f"--per {name}" for name in names)
    assert record(shell, f"{options} -- {python} app.py") == ("", [])
    called = [*(f"Service.{name}" for name in "abcdef"), "in_package", "outer.<locals>.inner"]
    assert shell.query(CALLS) == [
        (function, f"{name} 0", "0") for function, name in zip(called, names, strict=True)
    ]


def test_a_generator_is_a_frame_until_it_ends_or_is_dropped(shell, python):
    shell.write(
        "app.py",
        """
        def rows(fails=False):
            yield 1
            if fails:
                raise ValueError
            yield 2

        def between(): pass

        rows()
        for _ in rows():
            between()
        next(rows())
        try:
            list(rows(True))
        except ValueError:
            pass
        """,
    )
    assert record(shell, f"--per rows --probe between -- {python} app.py") == ("", [])
    assert shell.query(FRAMES) == frames("rows", 3)
    # Whether a generator runs in order to be closed depends on the version.
    assert [call for call in shell.query(CALLS) if call[1] != "rows 1"] == [
        *[("rows", "rows 0", "0"), ("between", "", "0")] * 2,
        ("rows", "rows 0", "0"),
        ("rows", "rows 2", "0"),
        ("rows", "rows 2", "1"),
    ]


def test_a_coroutine_is_a_frame_with_its_tasks_and_jobs(shell, python):
    shell.write(
        "app.py",
        """
        import asyncio

        def in_job(): pass
        def in_task(): pass
        def elsewhere(): pass

        async def helper(work):
            await asyncio.sleep(0)
            work()

        async def handle(event):
            await event.wait()
            await asyncio.gather(helper(in_task), asyncio.to_thread(in_job))

        async def main():
            events = [asyncio.Event() for _ in range(3)]
            tasks = [asyncio.create_task(handle(event)) for event in events]
            await asyncio.create_task(helper(elsewhere))
            await asyncio.to_thread(elsewhere)
            for number in (1, 0):
                events[number].set()
                await tasks[number]
            tasks[2].cancel()
            await asyncio.wait(tasks)

        asyncio.run(main())
        """,
    )
    assert record(shell, f"--per handle --probe 'in_*,elsewhere' -- {python} app.py") == ("", [])
    assert shell.query(FRAMES) == frames("handle", 3)
    assert shell.query("select number from frame order by ts + dur") == [("1",), ("0",), ("2",)]
    assert sorted(shell.query(CALLS)) == [
        *[("elsewhere", "", "0")] * 2,
        *[("handle", "handle 0", "0")] * 3,
        *[("handle", "handle 1", "0")] * 3,
        ("handle", "handle 2", "0"),
        ("handle", "handle 2", "1"),
        *[(name, f"handle {number}", "0") for name in ("in_job", "in_task") for number in (0, 1)],
    ]


def test_greenlets_take_turns_like_coroutines(shell):
    shell.write(
        "app.py",
        """
        import gevent, greenlet

        def step():
            gevent.sleep(0)

        def handle():
            step()

        switches = []
        greenlet.settrace(lambda event, pair: switches.append(event))
        gevent.joinall([gevent.spawn(handle) for _ in range(2)])
        print(switches)
        """,
    )
    output, _ = record(shell, f"--per handle --probe step -- {DEBIAN_PYTHON} app.py")
    assert output == shell.output_of(f"{DEBIAN_PYTHON} app.py") + "\n"
    assert shell.query(FRAMES) == frames("handle", 2)
    assert shell.query(CALLS) == [
        (name, f"handle {number}", "0") for number in (0, 1, 0, 1) for name in ("handle", "step")
    ]


def test_processes_and_threads_share_the_numbers(shell, python):
    shell.write(
        "app.py",
        """
        import multiprocessing, threading

        def handle(method=None):
            if method:
                child = multiprocessing.get_context(method).Process(target=serve)
                child.start()
                child.join()

        def serve():
            threads = [threading.Thread(target=handle) for _ in range(5)]
            for thread in threads: thread.start()
            for thread in threads: thread.join()
            handle()

        if __name__ == "__main__":
            handle("fork")
            handle("spawn")
        """,
    )
    assert record(shell, f"--per handle -- {python} ./app.py") == ("", [])
    assert shell.query(FRAMES) == frames("handle", 14)
    processes = "select count(distinct upid) from frame join thread on utid = begin_utid"
    assert shell.query(processes) == [("3",)]


def test_the_program_sees_no_change(shell, python):
    shell.write(
        "app.py",
        """
        import cProfile, inspect, pstats, sys, traceback

        def handle(number, *, scale=2):
            return sum(rows(number)) / number

        def rows(count):
            yield from range(count)

        try:
            handle(0)
        except ZeroDivisionError:
            print(traceback.format_exc(), inspect.signature(handle), type(handle))
        print(sys.gettrace(), sys.getprofile(), sorted(sys.modules))

        profile = cProfile.Profile()
        profile.runcall(handle, 3)
        print(sorted((key, row[:2]) for key, row in pstats.Stats(profile).stats.items()))

        def trace(frame, event, argument):
            print(frame.f_code.co_name, event, frame.f_lineno)
            return trace
        sys.settrace(trace)
        handle(2)
        """,
    )
    output, _ = record(shell, f"--per handle --probe rows -- {python} app.py")
    assert output == shell.run(f"{python} app.py").stdout
    assert shell.query(FRAMES) == frames("handle", 3)


def test_a_hot_function_is_switched_off_and_the_rest_stay(shell, python):
    shell.write(
        "app.py",
        """
        def leaf(): pass
        def handle():
            for _ in range(200_000): leaf()
        for _ in range(5): handle()
        """,
    )
    _, lines = record(shell, f"--per handle --probe leaf -- {python} app.py")
    assert len(lines) == 1
    assert "switched off the probe of leaf" in lines[0]
    assert shell.query(FRAMES) == frames("handle", 5)
    assert shell.query("select source from loss") == [("probe of leaf",)]
    assert shell.query("select value from stats where name = 'probe_switched_off'") == [("1",)]


def test_calls_that_the_interpreter_shortens_are_all_seen(shell, python):
    shell.write(
        "app.py",
        """
        class Rows:
            def __init__(self): pass
            def __getitem__(self, index): pass
            @property
            def size(self): pass

        def use():
            rows = Rows()
            return rows[0], rows.size

        for _ in range(500): use()
        """,
    )
    record(shell, f"--probe 'Rows.*' -- {python} app.py")
    names = ("__getitem__", "__init__", "size")
    assert shell.query(SLICES) == [(f"Rows.{name}", "500") for name in names]


def test_a_deep_recursion_overflows_no_stack(shell):
    shell.write(
        "app.py",
        """
        import sys, threading

        def descend(depth):
            return depth and 1 + descend(depth - 1)

        def handle(depth):
            print(descend(depth))

        sys.setrecursionlimit(10**6)
        handle(300_000)
        threading.stack_size(256 * 1024)
        thread = threading.Thread(target=handle, args=[300_000])
        thread.start()
        thread.join()
        handle(1)
        """,
    )
    output, lines = record(shell, f"--per handle -- {DEBIAN_PYTHON} app.py")
    assert output.split() == ["300000", "300000", "1"]
    assert len(lines) == 1
    assert "deep in its stack" in lines[0]
    assert shell.query(FRAMES) == frames("handle", 3)
    assert shell.query("select distinct source from loss") == [("probe of Python functions",)]


@pytest.mark.parametrize("version", ["debian", "3.15"])
def test_random_programs_give_the_calls_that_they_made(shell, version):
    """The program interleaves generators that call, yield and raise, and says what it expects."""
    shell.write(
        "app.py",
        f"""
        import itertools, random

        generator = random.Random({random.Random(version).randrange(10**6)})
        numbers, expected = itertools.count(), []

        def note(name, frame):
            expected.append([name, frame, "0"])
            return expected[-1]

        def work(frame, depth, calls):
            for _ in range(calls):
                try:
                    step(frame, depth + 1)
                except ValueError:
                    if generator.random() < 0.5:
                        raise

        def act(row, frame, depth):
            try:
                work(frame, depth, generator.randrange(3) if depth < 4 else 0)
                if generator.random() < 0.1:
                    raise ValueError
            except ValueError:
                row[2] = "1"
                raise

        def step(frame, depth):
            act(note("step", frame), frame, depth)

        def serve():
            frame = f"serve {{next(numbers)}}"
            for _ in range(generator.randrange(5)):
                act(note("serve", frame), frame, 0)
                yield True
            note("serve", frame)

        running = [serve() for _ in range(100)]
        while running:
            chosen = generator.choice(running)
            try:
                next(chosen)
            except (StopIteration, ValueError):
                running.remove(chosen)
        for row in expected:
            print(*row, sep=",")
        """,
    )
    output, _ = record(shell, f"--per serve --probe step -- {find_python(version)} app.py")
    assert shell.query(CALLS) == [tuple(line.split(",")) for line in output.splitlines()]
    assert shell.query(FRAMES) == frames("serve", 100)


def test_deadlines_keep_snapshots(shell):
    shell.write(
        "app.py",
        """
        import glob, sys, time

        def handle(hangs):
            time.sleep(0.002)
            while hangs and not glob.glob("trace-*.weft"):
                time.sleep(0.01)

        handle(len(sys.argv) > 1)
        """,
    )
    command = f"--per handle --deadline 1ms --trigger deadline -- {DEBIAN_PYTHON} app.py"
    _, lines = record(shell, f"{command} hang")
    assert "frame 0 of handle missed its deadline and has not ended" in lines[0]
    assert shell.query(FRAMES, "trace-001.weft") == [("handle", "0", "incomplete")]
    _, lines = record(shell, f"-o late.weft {command}")
    assert "missed its deadline" in lines[0]
    assert shell.query(FRAMES, "late-001.weft") == [("handle", "0", "missed")]


def test_the_programs_function_replaces_a_librarys_that_ran_first(shell):
    shell.write("service.py", "class Service:\n    def handle(self): pass")
    shell.write(
        "app.py",
        """
        import logging
        logging.basicConfig(filename="log")
        logging.error("starting")
        import service
        for _ in range(2):
            logging.error("serving")
            service.Service().handle()
        """,
    )
    assert record(shell, f"--per handle -- {DEBIAN_PYTHON} app.py") == ("", [])
    assert shell.query(CALLS) == [("Service.handle", f"handle {number}", "0") for number in (0, 1)]
    assert shell.query("select count(*) from frame") == [("2",)]


def test_a_full_name_is_preferred_once_it_is_called(shell):
    shell.write(
        "app.py",
        """
        class Model:
            def forward(self): pass
            def load(self): pass
        def forward(): pass
        def load(): pass

        for _ in range(2):
            Model().forward(), Model().load(), load()
        """,
    )
    assert record(shell, f"--per forward --per load -- {DEBIAN_PYTHON} app.py") == ("", [])
    assert shell.query(SLICES) == [("Model.forward", "2"), ("load", "2")]
    assert shell.query(FRAMES) == frames("forward", 2) + frames("load", 2)


def test_names_that_give_nothing_or_too_much_get_one_line(shell):
    shell.write(
        "app.py",
        """
        import json

        class Reader:
            def handle(self): pass
            def unused(self): pass
        class Writer:
            def handle(self): pass

        Writer().handle()
        Reader().handle()
        json.dumps(1)
        """,
    )
    names = "--per handle --per unused --per hnadle --per dumps --probe app.py:xyzzy"
    _, lines = record(shell, f"{names} -- {DEBIAN_PYTHON} app.py")
    assert [line.removeprefix("weft: ") for line in lines][:3] == [
        "--per handle is ambiguous: it takes app.py:Writer.handle, which was called first, and not "
        "app.py:Reader.handle; give one of these names",
        "Reader.unused in app.py was never called",
        "no Python function hnadle; did you mean Reader.handle?",
    ]
    assert len(lines) == 4
    assert "app.py:xyzzy" in lines[3]
    assert shell.query(CALLS) == [("Writer.handle", "handle 0", "0"), ("dumps", "dumps 0", "0")]


def test_a_launcher_may_hide_that_it_starts_python(shell):
    require_root()
    shell.write("app.py", "def handle(): pass\nhandle()")
    shell.write("Makefile", f"all: ; @{DEBIAN_PYTHON} app.py")
    _, lines = record(shell, "--per handle -- make")
    # On a very slow machine, the recorder may wonder before Python has started.
    assert all("in case it is loaded later" in line for line in lines)
    assert shell.query(FRAMES) == frames("handle", 1)


def test_it_needs_no_root(shell, users_weft):
    shell.write("app.py", "def read(): pass\nread()")
    assert record(shell, f"--per read -- {DEBIAN_PYTHON} app.py", users_weft) == ("", [])
    assert shell.query(FRAMES) == frames("read", 1)
    _, lines = record(shell, f"--per PyGC_Collect -- {DEBIAN_PYTHON} app.py", users_weft)
    assert len(lines) == 1
    assert "run as root" in lines[0]


def test_a_python_function_replaces_a_native_one_of_its_name(shell):
    require_root()
    shell.write(
        "app.py",
        """
        import os
        def read(): os.read(os.open("app.py", os.O_RDONLY), 1)
        def main(): read()
        def step(): os.getppid()
        def write(): os.write(1, b"!")
        main(), step(), write()
        """,
    )
    names = "--per read --per main --per step --per getppid --probe write"
    assert record(shell, f"{names} -- {find_python('3.10')} app.py") == ("!", [])
    streams = ("getppid", "main", "read", "step")
    assert shell.query(FRAMES) == [(stream, "0", "ok") for stream in streams]
    assert sum(int(count) for _, count in shell.query(SLICES)) == 5


def test_a_running_process_is_said_to_be_out_of_reach(shell):
    outcome = shell.run(
        f"""{DEBIAN_PYTHON} -c 'import time; open("up", "w"); time.sleep(60)' &
        trap "kill $!" EXIT
        until [[ -e up ]]; do sleep 0.01; done
        weft record --per handle -p $!"""
    )
    assert outcome.returncode != 0
    assert "for Python's, start it with weft record" in outcome.stderr


def test_debuggers_and_coverage_give_the_same(shell):
    shell.write(
        "app.py",
        """
        def main(number):
            if number > 1:
                print("never")
            return number
        main(0), main(1)
        """,
    )
    debug = f"{DEBIAN_PYTHON} -m pdb -c 'b main' -c c -c w -c n -c 'p number' -c 'cl 1' -c c app.py"
    assert record(shell, f"--per main -- {debug}")[0] == shell.run(debug).stdout
    assert shell.query(FRAMES) == frames("main", 2)

    coverage = f"{DEBIAN_PYTHON} -m coverage"
    plain = shell.output_of(f"{coverage} run --branch app.py; {coverage} report -m")
    record(shell, f"--per main -- {coverage} run --branch app.py")
    assert shell.output_of(f"{coverage} report -m") == plain
    assert shell.query(FRAMES) == frames("main", 2)


@pytest.mark.heavy
def test_threads_without_a_gil_lose_no_call(shell):
    shell.write(
        "app.py",
        """
        from concurrent.futures import ThreadPoolExecutor

        def rows():
            yield 1

        def handle(_):
            return jobs.submit(list, rows()).result()

        with ThreadPoolExecutor(4) as handlers, ThreadPoolExecutor(4) as jobs:
            list(handlers.map(handle, range(2000)))
        """,
    )
    record(shell, f"--per handle --probe rows -- {find_python('3.14t')} app.py")
    assert shell.query(FRAMES) == frames("handle", 2000)
    in_frames = "select count(*), count(distinct frame_id) from slice where name = 'rows'"
    assert shell.query(in_frames) == [("4000", "2000")]


@pytest.mark.heavy
def test_torch_compile_sees_no_change(shell, frameworks_python):
    shell.write(
        "app.py",
        """
        import torch
        from torch._dynamo.utils import counters

        def scale(x):
            return x.sin() * 2

        def backend(graph, inputs):
            print(graph.code)
            return graph.forward

        @torch.compile(backend=backend, fullgraph=True)
        def model(x):
            return scale(x) + 1

        def handle():
            return model(torch.ones(4))

        print([handle() for _ in range(3)], dict(counters["stats"]), dict(counters["graph_break"]))
        """,
    )
    command = f"{frameworks_python} app.py"
    output, _ = record(shell, f"--per app.py:handle --probe app.py:scale,app.py:model -- {command}")
    assert output == shell.run(command).stdout
    assert shell.query(FRAMES) == frames("app.py:handle", 3)
    assert ("model", "3") in shell.query(SLICES)


def test_a_name_is_not_sought_in_wefts_own_libraries(shell):
    require_root()
    shell.write("app.py", "import json\ndef evalute(): pass\nevalute()")
    _, lines = record(shell, f"--per evaluate -- {DEBIAN_PYTHON} app.py")
    assert lines == ["weft: no Python function evaluate; did you mean evalute?"]
    assert shell.query(FRAMES) == []
