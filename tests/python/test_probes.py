"""--per and --probe for Python's functions."""

import random

import pytest
from probes_support import CALLS, FRAMES, SLICES, frames, record
from support import DEBIAN_PYTHON, find_python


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


def test_it_needs_no_root(shell, users_weft):
    shell.write("app.py", "def read(): pass\nread()")
    assert record(shell, f"--per read -- {DEBIAN_PYTHON} app.py", users_weft) == ("", [])
    assert shell.query(FRAMES) == frames("read", 1)
    _, lines = record(shell, f"--per PyGC_Collect -- {DEBIAN_PYTHON} app.py", users_weft)
    assert len(lines) == 1
    assert "run as root" in lines[0]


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
