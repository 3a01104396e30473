"""Which function a name for --per or --probe means, and what is said if it gives none."""

from probes_support import CALLS, FRAMES, SLICES, frames, record
from support import DEBIAN_PYTHON, find_python, require_root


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


def test_a_name_is_not_sought_in_wefts_own_libraries(shell):
    require_root()
    shell.write("app.py", "import json\ndef evalute(): pass\nevalute()")
    _, lines = record(shell, f"--per evaluate -- {DEBIAN_PYTHON} app.py")
    assert lines == ["weft: no Python function evaluate; did you mean evalute?"]
    assert shell.query(FRAMES) == []
