"""Python's functions in the recorder's call stacks."""

import json
import os
import shlex
import shutil
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest
from support import BUILD, DEBIAN_PYTHON, SOURCE, find_python, require_root

RECORD = "weft record --no-adapters --stacks 499"
AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups env -u XDG_RUNTIME_DIR"

Call = namedtuple("Call", "function file line is_python")
Sample = namedtuple("Sample", "kind pid incomplete calls")

# The recorder may be slow to notice Python, so each program repeats its work.
SPIN = """\
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(300))
"""

SERVICE = (
    SPIN
    + """\
import asyncio, os, threading, zlib
class Größe:
    def __init__(self):
        spin(0.02)  # 8
    def 圧縮(self):
        zlib.compress(os.urandom(100_000) * 6)  # 10
def nap():
    while True: time.sleep(0.04)  # 12
def produce():
    yield spin(0.02)  # 14
async def serve():
    spin(0.02)  # 16
def main():
    Größe().圧縮()  # 18
    list(produce())  # 19
    asyncio.run(serve())
threading.Thread(target=nap, daemon=True).start()
for _ in range(7):
    main()  # 23
"""
)
SERVICE_FILE = "für/服務😀.py"


def heavy(*versions):
    return [pytest.param(version, marks=pytest.mark.heavy) for version in versions]


def read_samples(shell, trace="trace.weft"):
    """Each one's calls are outermost first."""
    rows = shell.query(
        "select c.id, parent_id, function, file, line, address is null and file is path "
        "from callsite c left join binary b on b.id = binary_id order by c.id",
        trace,
    )
    stacks = {"": ()}
    for number, parent, function, file, line, is_python in rows:
        stacks[number] = (*stacks[parent], Call(function, file, line, is_python == "1"))
    rows = shell.query(
        "select kind, pid, incomplete, callsite_id "
        "from stack_sample join thread using (utid) join process using (upid)",
        trace,
    )
    return [Sample(kind, pid, cut == "1", stacks[number]) for kind, pid, cut, number in rows]


def names(sample):
    return [call.function for call in sample.calls]


def python_names(sample):
    return [call.function for call in sample.calls if call.is_python]


def lines_in(path, sample):
    return " ".join(f"{c.function}:{c.line}" for c in sample.calls if c.file == str(path))


def check_service(samples, path, qualified=True):
    prefix = "Größe." if qualified else ""
    seen = {(sample.kind, lines_in(path, sample)) for sample in samples}
    expected = {
        ("cpu", f"<module>:23 main:18 {prefix}__init__:8 spin:4"),
        ("cpu", f"<module>:23 main:18 {prefix}圧縮:10"),
        ("cpu", "<module>:23 main:19 produce:14 spin:4"),
        ("cpu", "<module>:23 main:20 serve:16 spin:4"),
        ("blocked", "nap:12"),
    }
    assert expected - seen == set()
    in_zlib = {python_names(s)[-1] for s in samples if "deflate" in names(s) and python_names(s)}
    assert in_zlib == {f"{prefix}圧縮"}
    for sample in samples:
        if "produce" in names(sample) and "spin" in names(sample):
            # The interpreter's own frames are left out between Python's, and stay outside them.
            first = names(sample).index("<module>")
            assert names(sample)[first : first + 4] == ["<module>", "main", "produce", "spin"]
            assert "Py_RunMain" in names(sample)[:first]


@pytest.fixture
def user_shell(shell):
    """In a folder that an ordinary user can reach, with its own copy of weft."""
    require_root()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(BUILD / "bin/weft", folder)
        shell.folder = Path(folder)
        shell.environment["PATH"] = f"{folder}:{shell.environment['PATH']}"
        yield shell


def test_functions_have_their_files_lines_and_native_calls(shell, python):
    path = shell.write(SERVICE_FILE, SERVICE)
    shell.output_of(f"{RECORD} -- {python} {SERVICE_FILE}")
    check_service(read_samples(shell), path, qualified="3.10" not in python)


def test_waits_have_the_stacks_that_python_itself_gives(shell, python):
    """In pydoc and all that it imports, at lines that a seed picks."""
    shell.write(
        "app.py",
        """
        import json, random, runpy, sys, time, traceback
        stacks, dice = [], random.Random(1)
        def pause(frame, event, _):
            if event == "line" and dice.random() < 0.001 and len(stacks) < 50:
                calls = [(f.f_code, line) for f, line in traceback.walk_stack(frame)]
                names = [getattr(code, "co_qualname", code.co_name) for code, _ in calls]
                stacks.append([[n, c.co_filename, str(at)] for n, (c, at) in zip(names, calls)])
                time.sleep(0.016)
            return pause
        sys.argv = ["pydoc", "-w", "argparse"]
        sys.settrace(pause)
        runpy.run_module("pydoc", run_name="__main__")
        sys.settrace(None)
        with open("stacks.json", "w") as file: json.dump(stacks, file)
        """,
    )
    shell.output_of(f"{RECORD} -- {python} app.py")
    true_stacks = json.loads((shell.folder / "stacks.json").read_text())
    stacks = [
        [[call.function, call.file, call.line] for call in sample.calls if call.is_python]
        for sample in read_samples(shell)
        if sample.kind == "blocked" and python_names(sample)[-1:] == ["pause"]
    ]
    assert len(stacks) >= 5
    assert [stack for stack in stacks if stack[-2::-1] not in true_stacks] == []


@pytest.mark.heavy
def test_without_the_gil(shell):
    """A second thread runs its own copy of the bytecode."""
    path = shell.write(SERVICE_FILE, SERVICE)
    start = f"import runpy, threading; threading.Thread(target=runpy.run_path, args=['{path}'])"
    shell.output_of(f'{RECORD} -- {find_python("3.14t")} -c "{start}.start()"')
    seen = {lines_in(path, sample) for sample in read_samples(shell)}
    assert seen >= {"<module>:23 main:18 Größe.__init__:8 spin:4", "nap:12"}


def test_as_a_user(user_shell):
    path = user_shell.write(SERVICE_FILE, SERVICE)
    user_shell.output_of(f"{AS_USER} {RECORD} -- {DEBIAN_PYTHON} {SERVICE_FILE}")
    check_service(read_samples(user_shell), path)


@pytest.mark.parametrize("who", ["", AS_USER], ids=["root", "user"])
def test_attaching_finds_a_wait_that_has_begun(user_shell, who):
    path = user_shell.write(
        "app.py",
        SPIN
        + "import threading\n"
        + "def idle(): time.sleep(600)\n"
        + "threading.Thread(target=idle, daemon=True).start()\n"
        + "print(flush=True)\n"
        + "spin(600)\n",
    )
    user_shell.output_of(f"""
        mkfifo ready
        {who} {DEBIAN_PYTHON} app.py >ready &
        trap "kill $!" EXIT
        read <ready
        {who} {RECORD} -p $! --duration 1s""")
    seen = {(sample.kind, lines_in(path, sample)) for sample in read_samples(user_shell)}
    assert seen >= {("cpu", "<module>:9 spin:4"), ("blocked", "idle:6")}


@pytest.mark.parametrize("python", ["3.10", "3.15"], indirect=True)
def test_children_by_fork_spawn_and_exec(shell, python):
    shell.write(
        "app.py",
        SPIN
        + """\
import multiprocessing, os, sys
def forked(): spin(0.3)
def spawned(): spin(0.3)
def replaced(): spin(0.3)
if sys.argv[1:]:
    replaced()
elif __name__ == "__main__":
    for method, work in ("fork", forked), ("spawn", spawned):
        multiprocessing.get_context(method).Process(target=work).start()
    for child in multiprocessing.active_children():
        child.join()
    os.execv(sys.executable, [sys.executable, "app.py", "again"])
""",
    )
    shell.output_of(f"{RECORD} -- sh -c '{python} app.py; true'")
    samples = read_samples(shell)
    pids = [{s.pid for s in samples if f in names(s)} for f in ("forked", "spawned", "replaced")]
    assert [len(own) for own in pids] == [1, 1, 1]
    assert len(set.union(*pids)) == 3


def test_an_embedded_libpython_keeps_the_programs_own_frames(shell):
    shell.write(
        "host.c",
        """
        #include <Python.h>
        static PyObject* relay(PyObject* self, PyObject* function) {
          return PyObject_CallNoArgs(function);
        }
        int main(void) {
          static PyMethodDef method = {"relay", relay, METH_O};
          Py_Initialize();
          PySys_SetObject("relay", PyCFunction_New(&method, NULL));
          return PyRun_SimpleFile(fopen("app.py", "r"), "app.py");
        }
        """,
    )
    path = shell.write("app.py", SPIN + "import sys\nsys.relay(lambda: spin(0.5))\n")
    shell.output_of(f"""
        cc host.c $(/usr/bin/python3-config --embed --includes --ldflags) -o host
        {RECORD} -- ./host""")
    spinning = [sample for sample in read_samples(shell) if "spin" in names(sample)]
    assert spinning
    for sample in spinning:
        assert "main" in names(sample)
        assert "<module> relay <lambda> spin" in " ".join(names(sample))
        # The script's path was relative.
        assert lines_in(path, sample).startswith("<module>:6 <lambda>:6 spin:")


@pytest.mark.heavy
@pytest.mark.parametrize("python", ["3.10", "debian", "3.12", "3.15"], indirect=True)
def test_deep_stacks_are_whole_up_to_the_limit(shell, python):
    shell.write(
        "app.py",
        SPIN
        + """\
def down(depth, work): return list(map(down, [depth - 1], [work])) if depth else work()
def dive(depth): return dive(depth - 1) if depth else too_deep()
def deep(): spin(0.0003)
def too_deep(): spin(0.0003)
# They take short turns, so a sample of one is often read in the other.
while time.thread_time() < 1:
    down(150, deep)
    dive(400)
""",
    )
    record_from_another_cpu(shell, python)
    samples = [sample for sample in read_samples(shell) if "spin" in names(sample)]
    deep = {tuple(python_names(sample)) for sample in samples if "deep" in names(sample)}
    assert deep == {("<module>", *["down"] * 151, "deep", "spin")}
    assert not any("_PyEval_EvalFrameDefault" in names(sample) for sample in samples)
    too_deep = {
        (len(python_names(s)) > 200, s.incomplete, names(s)[0])
        for s in samples
        if "too_deep" in names(s)
    }
    assert too_deep == {(True, True, "dive")}


@pytest.mark.heavy
def test_code_that_takes_the_place_of_other_code_has_its_own_name(shell):
    shell.write(
        "app.py",
        SPIN
        + """\
def run(letter):
    names = {"time": time}
    exec(compile(f"def made_{letter}(): time.sleep(0.02)", f"<{letter}>", "exec"), names)
    names.pop(f"made_{letter}")()
def call_a(): run("a")
def call_b(): run("b")
for _ in range(20):
    call_a()
    call_b()
""",
    )
    shell.output_of(f"{RECORD} -- {DEBIAN_PYTHON} app.py")
    seen = {
        (python_names(sample)[1], call.function, call.file)
        for sample in read_samples(shell)
        for call in sample.calls
        if call.function.startswith("made_") and sample.kind == "blocked"
    }
    assert seen == {("call_a", "made_a", "<a>"), ("call_b", "made_b", "<b>")}


def record_from_another_cpu(shell, python, options=""):
    """The program then runs on while its frames are being read."""
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    shell.output_of(f"taskset -c {first} {RECORD} {options} -- taskset -c {last} {python} app.py")


@pytest.mark.heavy
@pytest.mark.parametrize("python", ["3.10", "debian", "3.15"], indirect=True)
def test_code_that_is_freed_at_once_never_has_the_name_of_the_next(shell, python):
    shell.write(
        "app.py",
        """
        import time
        def run(letter): exec(compile("for _ in range(1500): pass", f"<made {letter}>", "exec"))
        def call_a(): run("a")
        def call_b(): run("b")
        while time.thread_time() < 1.5:
            call_a()
            call_b()
        """,
    )
    record_from_another_cpu(shell, python, "--stacks 1999")
    samples = [sample for sample in read_samples(shell) if "run" in python_names(sample)]
    assert samples
    seen = {
        (python_names(sample)[1], call.file)
        for sample in samples
        for call in sample.calls
        if call.file.startswith("<made")
    }
    assert seen <= {("call_a", "<made a>"), ("call_b", "<made b>")}


def test_a_late_reading_gives_no_sample_the_next_function(shell):
    """The program stops the recorder in one function, and lets it go on in the other."""
    shell.write(
        "app.py",
        SPIN
        + """\
import os, signal
def early():
    os.kill(os.getppid(), signal.SIGSTOP)
    spin(0.003)
def late():
    os.kill(os.getppid(), signal.SIGCONT)
    spin(0.003)
spin(0.2)
for _ in range(60):
    began = time.monotonic_ns()
    early()
    print(began, time.monotonic_ns())
    late()
""",
    )
    printed = shell.output_of(f"{RECORD} -- {DEBIAN_PYTHON} app.py")
    spans = [tuple(map(int, line.split())) for line in printed.splitlines()]
    rows = shell.query(
        "select ts, stack_has(callsite_id, 'late') from stack_sample where kind = 'cpu'"
    )
    # A reading may be a millisecond after its sample.
    in_early = [is_late for ts, is_late in rows if any(a < int(ts) < b - 1e6 for a, b in spans)]
    assert set(in_early) == {"0"}
    assert "1" in {is_late for _, is_late in rows}


@pytest.mark.parametrize(
    "python", ["debian", *heavy("3.10", "3.12", "3.13", "3.15")], indirect=True
)
def test_short_calls_are_seen_and_keep_their_callers(shell, python):
    """They return while their frames are being read, if the recorder has another CPU."""
    shell.write(
        "app.py",
        """
        import time
        def leaf_a():
            for _ in range(500): pass
        def leaf_b():
            for _ in range(500): pass
        def call_a(): leaf_a()
        def call_b(): leaf_b()
        while time.thread_time() < 0.6:
            for _ in range(100):
                call_a()
                call_b()
        """,
    )
    record_from_another_cpu(shell, python)
    stacks = [python_names(sample) for sample in read_samples(shell) if sample.kind == "cpu"]
    callers = [stack[1:] for stack in stacks if stack and stack[-1].startswith("leaf_")]
    wrong = [pair for pair in callers if pair not in (["call_a", "leaf_a"], ["call_b", "leaf_b"])]
    assert len(callers) > sum("<module>" in stack for stack in stacks) / 20
    assert len(wrong) <= 2 + len(callers) / 50


def test_exports_and_symbols_keep_the_frames(shell):
    path = shell.write("app.py", SPIN + "def main():\n    spin(0.5)\nmain()\n")
    shell.output_of(f"""
        {RECORD} -- {DEBIAN_PYTHON} app.py
        weft convert trace.weft -o trace.folded
        weft convert trace.weft --symbols {BUILD}/bin -o trace.pftrace""")
    assert ";<module>;main;spin" in (shell.folder / "trace.folded").read_text()
    recorded, exported = (
        sorted(lines_in(path, sample) for sample in read_samples(shell, trace))
        for trace in ("trace.weft", "trace.pftrace")
    )
    assert "<module>:7 main:6 spin:4" in recorded
    assert exported == recorded
    assert all(
        c.is_python
        for s in read_samples(shell, "trace.pftrace")
        for c in s.calls
        if c.file == str(path)
    )


def lines_about_python(outcome):
    assert outcome.returncode == 0, outcome.stderr
    return [line for line in outcome.stderr.splitlines() if "lack Python's" in line]


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        ("0x031000f0", "it runs Python 3.16, and Weft knows"),
        ("0", "it runs a Python before 3.10, and Weft knows"),
        ("0x030c00f0", "keeps its frames in a way that Weft does not know"),
    ],
)
def test_an_unknown_interpreter_gives_native_stacks_and_one_line(shell, version, reason):
    """Its state is a maze of pointers, circles and its own tid, which keeps changing."""
    shell.write(
        "other.c",
        """
        #define _GNU_SOURCE
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        const unsigned long Py_Version = VERSION;
        volatile long _PyRuntime[512];
        void Py_GetVersion(void) {}
        void _PyEval_EvalFrameDefault(long tid) {
          while (clock() < CLOCKS_PER_SEC * 0.7) {
            for (int i = 0; i < 512; ++i)
              _PyRuntime[i] = rand() % 8 ? (long)&_PyRuntime[rand() % 480] : rand() % 2 * tid;
          }
        }
        int main(void) { fork(), _PyEval_EvalFrameDefault(gettid()); }
        """,
    )
    outcome = shell.run(f"cc -DVERSION={version} other.c -o other && {RECORD} -- ./other")
    [line] = lines_about_python(outcome)
    assert reason in line
    samples = read_samples(shell)
    assert any("_PyEval_EvalFrameDefault" in names(sample) for sample in samples)
    assert not any(python_names(sample) for sample in samples)


def test_memory_that_may_not_be_read_gives_native_stacks_and_one_line(user_shell):
    user_shell.write("app.py", SPIN + "spin(0.4)\n")
    user_shell.write(
        "hide.c",
        """
        #include <sys/prctl.h>
        __attribute__((constructor)) void hide(void) { prctl(PR_SET_DUMPABLE, 0); }
        """,
    )
    outcome = user_shell.run(f"""
        cc -shared hide.c -o hide.so
        {AS_USER} {RECORD} -- env LD_PRELOAD="$LD_PRELOAD ./hide.so" {DEBIAN_PYTHON} app.py""")
    [line] = lines_about_python(outcome)
    assert "only its debugger may read its memory" in line
    assert any("Py_RunMain" in names(sample) for sample in read_samples(user_shell))


@pytest.mark.parametrize("name", ["3.10", "debian", "3.15", *heavy("3.12", "3.13", "3.14")])
def test_the_layout_is_that_of_the_headers(shell, name):
    find_headers = shlex.quote("import sysconfig; print(sysconfig.get_path('include'))")
    shell.output_of(f"""
        cc -I"$({find_python(name)} -c {find_headers})" {SOURCE}/tests/python/layout.c -o layout
        ./layout >assertions.cc
        c++ -std=c++20 -fsyntax-only -I{SOURCE}/src assertions.cc""")
    assert (shell.folder / "assertions.cc").read_text().count("static_assert") >= 20
