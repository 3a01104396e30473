"""The recording half of the package."""

import re
import textwrap

import pytest
from record_support import PRELUDE, record, slices
from support import DEBIAN_PYTHON, SOURCE

pytestmark = pytest.mark.usefixtures("package_shell")


def arguments(shell, table):
    rows = shell.query(f"""
        select key, coalesce(int_value, real_value, '<' || string_value || '>')
        from {table} join args using (arg_set_id) where name = 'event'""")
    return dict(rows)


def test_scopes_nest_in_frames_and_exceptions_end_them(shell, python):
    program = """
        camera = weft.Stream("camera", deadline=30)
        for number in range(2):
            try:
                with camera.frame(number), weft.scope("outer", rows=224):
                    with weft.scope("inner"):
                        if number == 1:
                            raise KeyError("ours")
            except KeyError as error:
                print(error)
        with weft.scope("after"):
            pass
    """
    assert record(shell, program, python) == "'ours'"
    assert slices(shell) == "outer@0 inner<outer@0 outer@1 inner<outer@1 after"
    assert shell.query("select stream, status, deadline_ns from frame") == 2 * [
        ("camera", "ok", "30000000000")
    ]
    assert shell.output_of(f"{python} app.py") == "'ours'"


def test_frames_by_hand(shell):
    program = """
        def work(frame):
            with frame.scope(), weft.scope("work"):
                pass
            frame.end()
            frame.drop()

        thread = threading.Thread(target=work, args=[camera.frame(0)])
        thread.start()
        thread.join()
        with camera.frame(1) as frame:
            frame.drop()
        weft.Stream("camera", 0.001).frame(2, begin_ns=weft.now_ns() - 2_000_000).end()
        camera.frame(3)
    """
    record(shell, program)
    assert slices(shell) == "work@0"
    assert shell.query("select status, begin_utid = end_utid from frame order by number") == [
        ("ok", "0"),
        ("dropped", "1"),
        ("missed", "1"),
        ("incomplete", ""),
    ]


def test_values_of_every_kind(shell):
    program = r"""
        import enum, fractions, numpy
        class Layout(str, enum.Enum):
            PLANAR = "nchw"
        values = dict(
            name=-2**63, yes=True, huge=2**64, real=0.5, none=None, layout=Layout.PLANAR,
            text="a\0b\udc80é", third=fractions.Fraction(1, 4), np_int=numpy.uint8(7),
            np_real=numpy.float32(1.5), np_bool=numpy.True_, np_huge=numpy.uint64(2**63),
        ) | {"k\0": 1}
        with weft.scope("event", **values):
            weft.instant("event", category="io", **values)
        weft.Task("event", **values)
        with weft.scope("a\0\ud800", vast=10**5000), weft.scope(Layout.PLANAR):
            for value in 3, 2.5, numpy.int16(-4), 2**70, -10**400:
                weft.counter("depth", value, category="queue")
        weft.metadata("model", 1.5)
    """
    record(shell, program)
    expected = {
        "name": str(-(2**63)),
        "yes": "1",
        "huge": f"<{2**64}>",
        "real": "0.5",
        "none": "<None>",
        "layout": "<nchw>",
        "text": r"<a\x00b\udc80é>",
        "third": "0.25",
        "np_int": "7",
        "np_real": "1.5",
        "np_bool": "1",
        "np_huge": f"<{2**63}>",
        r"k\x00": "1",
    }
    for table in "slice", "instant", "task":
        assert arguments(shell, table) == expected
    assert slices(shell) == r"event a\x00\ud800 nchw<a\x00\ud800"
    assert shell.query("select category from instant where name = 'event'") == [("io",)]
    counts = shell.query("select max(value, -1e300) from counter order by ts")
    assert [float(value) for (value,) in counts] == [3, 2.5, -4, 2.0**70, -1e300]
    assert shell.query("select value from metadata where name = 'model'") == [("1.5",)]


def test_everything_can_be_pickled(shell):
    program = """
        import pickle
        frame, npu = camera.frame(3), weft.Device("npu")
        package, work, scope, task, engine, flow = pickle.loads(pickle.dumps([
            weft, frame.scope(), weft.scope("event", rows=1, share=0.5, text="a"),
            weft.Task("detect"), npu.engine("core"), weft.Flow()]))
        with work, task.run(engine), scope:
            flow.end()
        print(package is weft)
    """
    assert record(shell, program) == "True"
    assert arguments(shell, "slice") == {"rows": "1", "share": "0.5", "text": "<a>"}
    assert shell.query("select device, engine from task_run") == [("npu", "core")]
    assert shell.query("select count(*) from frame_scope") == [("1",)]


def test_one_line_may_vary_its_name_category_and_types(shell):
    program = """
        for i in range(3000):
            with weft.scope(f"n{i}"), weft.scope("line", category=f"c{i % 2}"):
                with weft.scope("typed", value=[i, i / 2, str(i)][i % 3]):
                    pass
        with weft.scope("event", **{f"key{i}": i for i in range(20)}):
            with weft.scope("long", **{"k" * 70: 1}):
                pass
    """
    record(shell, program)
    assert shell.query("""
        select count(distinct top.name), sum(line.category = 'c' || (substr(top.name, 2) % 2)),
          sum(top.name = 'n' || coalesce(int_value, cast(2 * real_value as int), string_value))
        from slice top join slice line on line.parent_id = top.id and line.name = 'line'
        join slice typed on typed.parent_id = line.id and typed.name = 'typed'
        join args on args.arg_set_id = typed.arg_set_id""") == [("3000", "3000", "3000")]
    assert arguments(shell, "slice")["args_left_out"] == "5"
    assert shell.query("select length(key) from args where key like 'kkk%'") == [("63",)]


REFUSALS = {
    "weft.scope()": "TypeError: scope() takes one positional argument, the name,",
    "weft.scope(3)": "TypeError: the name must be a str, not int",
    "weft.scope('a', shape=[1])": "TypeError: shape must be a number, a str or None, not list",
    "weft.scope('a', category=1)": "TypeError: the category must be a str, not int",
    "weft.scope('a')(int)": "TypeError: a scope decorates a function, not a class",
    "weft.scope('a')()": "TypeError: a scope is called with one function",
    "weft.Scope()": "TypeError: cannot create 'weft.Scope' instances",
    "weft.Scope.__enter__(3)": "TypeError: descriptor '__enter__' for 'weft.Scope' objects",
    "weft.counter('a', '1')": "TypeError: a counter's value must be a number, not str",
    "weft.counter('a', 1, unit='B')": "TypeError: counter() has no keyword 'unit'",
    "weft.Stream(b'a')": "TypeError: a name must be a str, not bytes",
    "weft.Stream('a', '33ms')": "TypeError: deadline must be a number of seconds, not str",
    "weft.Stream('a', -1)": "ValueError: deadline must be from 0 to",
    "weft.Stream('a', float('nan'))": "ValueError: deadline must be from 0 to",
    "camera.frame(1.0)": "TypeError: a frame's number must be an integer, not float",
    "camera.frame(-1)": "ValueError: a frame's number must be from 0 to",
    "weft.Task('a').submit('npu')": "TypeError: device must be of type Device, not str",
    "weft.start('a\\0')": "ValueError: output must not contain a NUL",
    "weft.lode": "AttributeError: module 'weft' has no attribute 'lode'",
}


def test_wrong_arguments_are_refused_recorded_or_not(shell):
    program = f"""
        for call in {list(REFUSALS)}:
            try:
                eval(call)
            except Exception as error:
                print(type(error).__name__, error, sep=": ")
    """
    recorded = record(shell, program)
    for line, expected in zip(recorded.splitlines(), REFUSALS.values(), strict=True):
        assert line.startswith(expected)
    assert shell.output_of(f"{DEBIAN_PYTHON} app.py") == recorded


def test_tasks_and_flows(shell):
    program = """
        npu = weft.Device("npu")
        core, dma = npu.engine("core"), npu.engine("dma")
        other = camera.frame(1)
        with camera.frame(0), weft.scope("send"):
            flow = weft.Flow()
            upload, detect = weft.Task("upload", transfer=True), weft.Task("detect")
            detect.depend_on(upload)
            detect.add_frame(other)
            detect.submit(npu)
            upload.ran(dma, weft.now_ns(), weft.now_ns())
            detect.wait()
        with detect.run(core), weft.scope("conv"):
            flow.end()
        detect.done()
        detect.release()
    """
    record(shell, program)
    assert shell.query("""
        select task.name, task.kind, track.name, wait_ts < done_ts and done_ts < release_ts,
          (select group_concat(name) from slice where task_id = task.id and category = 'app'),
          (select count(*) from task_dep where task_id = task.id),
          (select count(*) from task_frame where task_id = task.id)
        from task join task_run on task_run.task_id = task.id join track on track.id = track_id
        order by task.id""") == [
        ("upload", "transfer", "dma", "", "", "0", "1"),
        ("detect", "compute", "core", "1", "conv", "1", "2"),
    ]
    assert shell.query("""
        select a.name, b.name from flow
        join slice a on a.id = slice_out join slice b on b.id = slice_in""") == [("send", "conv")]


@pytest.mark.parametrize("start", ["weft record --", "WEFT_OUTPUT=trace.weft"])
def test_frames_cross_into_forked_and_spawned_children(shell, start):
    program = """
        import multiprocessing, weft

        @weft.scope("work")
        def work():
            pass

        def child(stream, frame):
            with frame:
                work()
            stream.frame(9).end()

        if __name__ == "__main__":
            camera = weft.Stream("camera")
            for number, method in enumerate(["fork", "spawn"]):
                with weft.scope(method):
                    process = multiprocessing.get_context(method).Process(
                        target=child, args=[camera, camera.frame(number)])
                    process.start()
                    process.join()
    """
    shell.write("app.py", program)
    shell.output_of(f"{start} {DEBIAN_PYTHON} app.py")
    assert slices(shell) == "fork work@0 spawn work@1"
    assert shell.query("select stream, status from frame") == 4 * [("camera", "ok")]


def test_a_program_starts_and_stops_its_own_capture(shell):
    program = """
        import pathlib
        scope = weft.scope("shared")

        def mark(name):
            with weft.scope(name):
                pass

        def recorded():
            with weft.start(pathlib.Path("trace.weft")):
                with scope:
                    mark("inside")
                weft.enable_category("app", False)
                mark("switched off")
                weft.enable_category("app")
                weft.trigger("because")
                print(weft.recording(), weft.snapshot())

        print(weft.recording(), weft.snapshot(), weft.stop())
        with scope:
            recorded()
        mark("too late")
        try:
            weft.start("no/such/folder.weft")
        except weft.Error:
            print("refused")
    """
    shell.write("app.py", PRELUDE + textwrap.dedent(program))
    assert shell.output_of(f"{DEBIAN_PYTHON} app.py") == "False None False\nTrue 1\nrefused"
    assert slices(shell) == "shared inside<shared"
    assert shell.query("select name from instant", "trace-001.weft") == [("trigger",)]


def test_nothing_leaks(shell):
    program = """
        import gc, sys

        async def use(i):
            with camera.frame(i), weft.scope("a", text=str(i), category="b"), weft.span("c"):
                await asyncio.sleep(0)
                with weft.scope("d", real=i / 2), contextlib.suppress(TypeError):
                    weft.counter("e", i), weft.instant("f", none=None), weft.Task("g", i=2**70)
                    weft.scope("h", text=str(i), wrong=[])

        async def blocks_after(count):
            for i in range(count):
                await use(i)
            gc.collect()
            sys._clear_type_cache()
            return sys.getallocatedblocks()

        _, before, after = (asyncio.run(blocks_after(count)) for count in (1000, 1, 1000))
        print(after - before)
    """
    assert int(record(shell, program)) < 200


def test_import_is_light(shell):
    loaded = shell.output_of(f"""{DEBIAN_PYTHON} -c '
import sys; before = set(sys.modules); import weft; print(*set(sys.modules) - before)'""")
    assert "weft._record" in loaded.split()
    assert not {"typing", "inspect", "re", "weft._analysis"} & set(loaded.split())


def test_the_manual(shell):
    page = (SOURCE / "docs/python-api.md").read_text()
    shell.write("app.py", "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    shell.output_of(f"weft record -- {DEBIAN_PYTHON} app.py")
    found = set(slices(shell).split())
    assert {"detect@99", "draw@9", "fetch~", "infer@9", "conv", "warm"} <= found
