"""The analysing half leaves its host process as it was: signals, threads, forks and libraries."""

import os
import re
import textwrap
from pathlib import Path

import pytest
from support import BUILD, DEBIAN_PYTHON, SANITIZER_RUNTIME
from traces import write_steps

MODULE = BUILD / "python/weft/_analysis.abi3.so"
PRELUDE = """
import os, signal, threading, time, warnings, weft

warnings.simplefilter("error")
warnings.simplefilter("ignore", weft.TraceWarning)
signal.signal(signal.SIGINT, signal.default_int_handler)
ENDLESS = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"

def thread_count():
    return len(os.listdir("/proc/self/task"))

def figure(file, name):
    with open(f"/proc/self/{file}") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(name))

def wait_until(condition):
    while not condition():
        time.sleep(0.001)

def interrupt(work, is_time):
    '''Does the work until Ctrl-C. The thread that sends it needs the GIL.'''
    threads = thread_count()
    def send():
        wait_until(is_time)
        os.kill(os.getpid(), signal.SIGINT)
    try:
        threading.Thread(target=send).start()
        while True:
            work()
    except KeyboardInterrupt:
        wait_until(lambda: thread_count() == threads)
"""


@pytest.fixture
def run(package_shell):
    write_steps(package_shell.folder / "steps.json", count=3000)

    def run_script(script, python=DEBIAN_PYTHON):
        package_shell.write("script.py", PRELUDE + textwrap.dedent(script))
        outcome = package_shell.run(f"exec {python} script.py", timeout=120)
        assert (outcome.returncode, outcome.stderr) == (0, "")
        return outcome.stdout

    return run_script


def test_each_python_is_left_as_it_was(run, python):
    printed = run(
        """
        import locale, sys

        def state():
            with open("/proc/self/status") as lines:
                signals = [line for line in lines if line[:6] in "SigBlk SigIgn SigCgt"]
            wait_until(lambda: thread_count() == 1)
            return signals, locale.setlocale(locale.LC_ALL), os.listdir("/proc/self/fd")

        threading.Thread().start()  # glibc installs a handler of its own for the first
        before = state()
        trace = weft.load("steps.json")
        print(len(trace.explain()["streams"][0]["slow"]))
        weft.diff(trace, trace)._repr_html_(), trace.summary(), trace.report()
        trace.query_stream("select * from slice").__arrow_c_stream__()
        assert state() == before

        sys.modules["pandas"] = sys.modules["pyarrow"] = None
        for query in trace.query, trace.query_arrow:
            try:
                query("select 1")
            except ImportError as error:
                print(error)
        """,
        python,
    )
    assert printed.splitlines() == [
        "30",
        "Trace.query needs pandas; install it, as with: pip install pandas",
        "Trace.query_arrow needs pyarrow; install it, as with: pip install pyarrow",
    ]


def test_ctrl_c_stops_a_load(run, tmp_path):
    """The files have 16 GB, nearly all of it spaces."""
    event = '{"ph": "X", "ts": 1, "dur": 1, "name": "a"}'
    (tmp_path / "long.json").write_text(f"[{(event + ',' + ' ' * 16_000) * 1000}{event}]")
    for number in range(1000):
        os.link(tmp_path / "long.json", tmp_path / f"{number}.json")
    read = run("""
        paths = [f"{number}.json" for number in range(1000)]
        interrupt(lambda: weft.load(paths), lambda: figure("io", "rchar") > 300e6)
        print(figure("io", "rchar"))
    """)
    assert int(read) < 8e9


def test_ctrl_c_stops_each_analysis_and_the_trace_stays_usable(run):
    run("""
        trace = weft.load("steps.json")
        questions = [
            lambda: trace.query("select * from cause", deadline="1ns").to_csv(),
            lambda: trace.explain(deadline="1ns", what_if="decode=0.5"),
            lambda: weft.diff(trace, "steps.json"),
        ]
        answers = [ask() for ask in questions]
        idle = thread_count()
        # Choosing other frames first makes the tables be derived again.
        derive = lambda: [trace.query_stream("select * from cause", frame=n) for n in (1, 2)]
        for work in [lambda: trace.query_stream(ENDLESS), derive, *questions[1:]]:
            interrupt(work, lambda: thread_count() > idle + 1)
        assert [ask() for ask in questions] == answers
    """)


def test_threads_share_a_trace(run):
    run("""
        from concurrent.futures import ThreadPoolExecutor

        trace = weft.load("steps.json")
        def ask(n):
            causes = trace.query("select * from cause", frame=n).to_csv()
            return causes, trace.explain(frame=n), trace.summary()
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(ask, range(8))) == list(map(ask, range(8)))
    """)


def test_a_fork_and_the_exit_in_the_middle_of_a_query(run):
    printed = run("""
        import multiprocessing

        trace = weft.load("steps.json")
        threading.Thread(target=trace.query_stream, args=[ENDLESS], daemon=True).start()
        start = time.process_time()
        while time.process_time() < start + 0.1:
            time.sleep(0.05)

        def work(frame):
            count = trace.query("select count(*) as n from slice").n[0]
            return count, weft.load("steps.json").explain(frame=frame)

        with multiprocessing.get_context("fork").Pool(1) as pool:
            count, answer = pool.apply(work, [5])
        print(count, answer == trace.explain(frame=5))
    """)
    assert printed == "6000 True\n"


@pytest.mark.skipif(SANITIZER_RUNTIME != "", reason="ASan keeps what is freed")
def test_memory_is_given_back(run, tmp_path):
    write_steps(tmp_path / "many.json", count=40_000)
    printed = run("""
        import gc

        def use(path):
            trace = weft.load(path)
            return trace, trace.query("select * from slice"), trace.summary()
        gc.disable()
        use("many.json")
        before = figure("status", "RssAnon")
        kept = [use("many.json") for _ in range(6)]
        held = figure("status", "RssAnon") - before
        del kept
        print((figure("status", "RssAnon") - before) / held)
    """)
    assert float(printed) < 0.3


@pytest.mark.skipif(SANITIZER_RUNTIME != "", reason="that build is not for a wheel")
def test_the_module_shares_no_library_or_symbol_with_its_host(shell):
    assert shell.output_of(f"nm -Dj --defined-only {MODULE}") == "PyInit__analysis"
    assert not re.search("sqlite3|GLIBCXX|tbb|inflate", shell.output_of(f"nm -Du {MODULE}"))
    paths = [Path(path) for path in re.findall(r"=> (\S+)", shell.output_of(f"ldd {MODULE}"))]
    outside = {path.name.split(".")[0] for path in paths if MODULE.parent not in path.parents}
    assert outside <= {"libc", "libm", "libresolv", "libgcc_s", "libstdc++"}
    # With a RUNPATH, conda's Python would get the system's libstdc++, which is too old for PyTorch.
    for file in [*MODULE.parent.glob("*.so"), *MODULE.parent.glob("libraries/*.so*")]:
        needs = shell.output_of(f"readelf -d {file}")
        assert "libstdc++" not in needs or "RUNPATH" not in needs, file


@pytest.mark.heavy
@pytest.mark.parametrize("first", ["weft.trace", "torch, pyarrow, pandas, sqlite3, onnxruntime"])
def test_beside_the_frameworks_in_either_order(run, frameworks_python, first):
    printed = run(
        f"""
        import {first}
        import weft.trace, torch, pyarrow, pandas, sqlite3, onnxruntime

        trace = weft.load("steps.json")
        print(len(trace.query_arrow("select * from slice")), len(trace.explain()["streams"]))
        print(sqlite3.connect("").execute("select 2").fetchall(), int(torch.ones(3).sum()))
        """,
        frameworks_python,
    )
    assert printed == "6000 1\n[(2,)] 3\n"
