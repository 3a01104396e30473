"""Interrupts, and `weft.start` in each kind of capture."""

import pytest
from support import DEBIAN_PYTHON

pytestmark = pytest.mark.usefixtures("package_shell")

PRELUDE = """
import _thread, contextlib, random, signal, threading, weft
camera = weft.Stream("camera")
signal.signal(signal.SIGINT, signal.default_int_handler)

class Pending:
    __contains__ = staticmethod(_thread.interrupt_main)

pending = Pending()  # `SIGINT in pending` is like Ctrl-C in a long operator, such as a @ b

def mark(name):
    with weft.scope(name):
        pass
"""


def run(shell, program, command=f"weft record -- {DEBIAN_PYTHON}"):
    shell.write("prelude.py", PRELUDE)
    shell.write("app.py", "\n        from prelude import *" + program)
    outcome = shell.run(f"{command} app.py")
    assert outcome.returncode == 0, outcome.stderr
    return outcome


def marks(shell, trace="trace.weft"):
    rows = shell.query("select name from slice where category = 'app' order by ts", trace)
    return " ".join(name for (name,) in rows)


def test_an_interrupt_at_the_end_of_a_block_ends_it(shell, python):
    program = """
        core = weft.Device("npu").engine("core")
        for block in camera.frame(1), weft.Task("detect").run(core):
            try:
                with block:
                    signal.SIGINT in pending
            except KeyboardInterrupt:
                mark("later")
    """
    run(shell, program, f"weft record -- {python}")
    assert shell.query("select status from frame") == [("ok",)]
    assert shell.query("select incomplete from task_run") == [("0",)]
    later = shell.query("select frame_id, task_id from slice where name = 'later'")
    assert later == 2 * [("", "")]


def test_an_interrupt_at_any_moment_leaves_no_frame_open(shell, python):
    program = """
        def interrupt(*_):
            global armed
            armed = False
            raise KeyboardInterrupt

        def run_frames():
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 5e-5))
            while armed:
                with camera.frame(0):
                    pass

        signal.signal(signal.SIGALRM, interrupt)
        random.seed(1)
        for _ in range(300):
            armed = True
            try:
                run_frames()
            except KeyboardInterrupt:
                pass
            mark("outside")
    """
    run(shell, program, f"weft record -- {python}")
    statuses = shell.query("select distinct status from frame where status != 'dropped'")
    assert statuses == [("ok",)]
    outside = shell.query("select count(*), count(frame_id) from slice where name = 'outside'")
    assert outside == [("300", "0")]


def test_an_interrupt_leaves_no_capture_running(shell, python):
    program = """
        try:
            with weft.start("end.weft"):
                mark("end")
                signal.SIGINT in pending
        except KeyboardInterrupt:
            print(weft.recording())
        signal.signal(signal.SIGCHLD, signal.default_int_handler)  # comes as the agent starts
        try:
            with weft.start("begin.weft"):
                mark("not reached")
        except KeyboardInterrupt:
            print(weft.recording())
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with weft.start("next.weft"):
            mark("next")
    """
    assert run(shell, program, f"{python} -W error").stdout == "False\nFalse\n"
    assert [marks(shell, f"{name}.weft") for name in ("end", "begin", "next")] == [
        "end",
        "",
        "next",
    ]


@pytest.mark.parametrize(
    ("command", "first", "expected"),
    [
        ("weft record --", "", "before within after"),
        ("WEFT_OUTPUT=trace.weft", "", "before within after"),
        ("", "weft.start('trace.weft')", "before within after"),
        ("weft record --", "weft.stop()", "within"),
        ("weft record --start-on call --", "", "within"),
        ("weft record --start-on frame:1 --", "", "after"),
    ],
)
def test_a_block_leaves_another_capture_as_it_was(shell, command, first, expected):
    program = f"""
        {first}
        mark("before")
        with weft.start("warm.weft"), weft.start():
            mark("within")
        with camera.frame(1):
            mark("after")
    """
    stderr = run(shell, program, f"{command} {DEBIAN_PYTHON}").stderr
    assert "app.py:4: TraceWarning: warm.weft is not written" in stderr
    assert stderr.count("TraceWarning") == 1
    assert marks(shell) == expected
    assert not (shell.folder / "warm.weft").exists()


def test_a_thread_can_name_itself(shell):
    program = """
        def work():
            weft.instant("thread_name", category="weft", name=threading.current_thread().name)
            mark("work")

        with weft.start("trace.weft"):
            thread = threading.Thread(target=work, name="worker")
            thread.start()
            thread.join()
    """
    run(shell, program, DEBIAN_PYTHON)
    assert shell.query("""
        select thread.name from slice join track on track.id = track_id
        join thread using (utid)""") == [("worker",)]
