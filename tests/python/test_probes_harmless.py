"""A probed program runs as it does plain, also under other tools."""

import pytest
from probes_support import FRAMES, SLICES, frames, record
from support import DEBIAN_PYTHON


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
