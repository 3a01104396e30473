"""A Python program does and sees the same, recorded or not."""

import pytest
from support import DEBIAN_PYTHON, find_python


def assert_same(shell, command, options="", is_adapted=True):
    plain = shell.run(command)
    recorded = shell.run(f"unset WEFT_OPTIONS; weft record {options} -- {command}")
    own_lines = [line for line in recorded.stderr.splitlines() if not line.startswith("weft: ")]
    assert recorded.returncode == plain.returncode
    assert recorded.stdout == plain.stdout
    assert own_lines == plain.stderr.splitlines()
    assert "not recorded" not in recorded.stderr
    has_imports = shell.query("select count(*) > 0 from slice where name glob 'import *'")
    assert has_imports == [(str(int(is_adapted)),)]
    return recorded


@pytest.mark.parametrize("flags", ["", "-I -S"])
def test_the_interpreter_looks_the_same(shell, python, flags):
    shell.write(
        "app.py",
        """
        import sys
        print(sorted(sys.modules), sys.path, len(sys.meta_path), sys.builtin_module_names)
        print(sys.gettrace(), sys.getprofile())
        import os, threading
        print([name for name in os.environ if name.startswith("PYTHON")])
        print(len(os.listdir("/proc/self/task")))
        threading.Thread(name="other", target=lambda: print(
            open("/proc/thread-self/comm").read())).start()
        """,
    )
    assert_same(shell, f"{python} {flags} app.py")


def test_tracebacks_and_warnings_through_imports_are_the_same(shell, python):
    shell.write("old.py", "import warnings; warnings.warn('old', stacklevel=2); import broken")
    shell.write("broken.py", "1 / 0")
    shell.write("app.py", "import old")
    outcome = assert_same(shell, f"{python} app.py")
    assert "app.py:1: UserWarning" in outcome.stderr
    assert "ZeroDivisionError" in outcome.stderr


def test_lazy_imports(shell):
    shell.write("app.py", "lazy import xml.dom\nimport xml\nprint(hasattr(xml, 'dom'))")
    assert assert_same(shell, f"{find_python('3.15')} app.py").stdout == "True\n"


def test_daemon_threads_may_be_busy_at_the_exit(shell, python):
    shell.write("endless.py", "while True: pass")
    shell.write(
        "app.py",
        """
        import threading, time
        def spin():
            while True:
                [[] for _ in range(1000)]
        def load():
            import endless
        for target in (spin, spin, load):
            threading.Thread(target=target, daemon=True).start()
        time.sleep(0.02)
        raise SystemExit(3)
        """,
    )
    assert assert_same(shell, f"{python} app.py").returncode == 3


def test_the_interpreter_gets_its_own_libgcc(shell, python):
    shell.write(
        "app.py",
        """
        import ctypes
        ctypes.CDLL("libgcc_s.so.1")
        print({line.split()[-1] for line in open("/proc/self/maps") if "libgcc_s" in line})
        """,
    )
    assert_same(shell, f"{python} app.py")


def test_a_venv_with_its_own_sitecustomize(shell, python):
    shell.write("site/sitecustomize.py", "print('mine')")
    shell.output_of(f"{python} -m venv --without-pip venv")
    outcome = assert_same(shell, "env PYTHONPATH=site venv/bin/python -c 'import sys; sys.exit(0)'")
    assert outcome.stdout == "mine\n"


TOOLS = {
    "coverage": "-m coverage run app.py; PYTHON -m coverage report -m",
    "cProfile": "-m cProfile -o profile app.py; PYTHON calls.py",
    "pdb": '-m pdb -c "break app.py:3" -c continue -c where -c "p n" -c quit app.py',
}


@pytest.mark.parametrize("tool", TOOLS)
def test_the_users_tools_say_the_same(shell, tool):
    shell.write(
        "app.py",
        """
        import threading
        def handle(n):
            if n > 5:
                return "never"
        for n in range(3):
            handle(n)
        threading.Thread(target=handle, args=[0]).start()
        """,
    )
    shell.write(
        "calls.py",
        """
        import pstats
        for (file, _, name), (calls, *_) in sorted(pstats.Stats("profile").stats.items()):
            if file == "app.py":
                print(file, name, calls)
        """,
    )
    script = f"PYTHON {TOOLS[tool]}".replace("PYTHON", DEBIAN_PYTHON)
    assert "app.py" in assert_same(shell, f"sh -c '{script}'").stdout


@pytest.mark.heavy
def test_a_build_without_the_gil(shell):
    assert_same(shell, f"{find_python('3.14t')} -c 'import json, threading; print(1)'")


@pytest.mark.heavy
def test_an_interpreter_that_is_too_old_gets_one_line(shell):
    command = f"{find_python('3.9')} -c 'print(sum(range(10_000_000)))'"
    outcome = assert_same(shell, command, is_adapted=False)
    assert len([line for line in outcome.stderr.splitlines() if "before 3.10" in line]) == 1
