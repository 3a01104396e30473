"""The recording half of the package."""

import random
import re
import textwrap

import pytest
from support import DEBIAN_PYTHON, SOURCE

PRELUDE = "import asyncio, contextlib, inspect, threading, weft\ncamera = weft.Stream('camera')\n"
SLICES = """
    select slice.name, track.kind, coalesce(parent.name, ''), coalesce(number, '')
    from slice join track on track.id = slice.track_id
    left join slice parent on parent.id = slice.parent_id and parent.category = 'app'
    left join frame on frame.id = slice.frame_id
    where slice.category = 'app' and not slice.incomplete order by slice.ts, slice.id
"""


pytestmark = pytest.mark.usefixtures("package_shell")


def record(shell, program, python=DEBIAN_PYTHON, options=""):
    shell.write("app.py", PRELUDE + textwrap.dedent(program))
    return shell.output_of(f"weft record {options} -- {python} -X dev -W error app.py")


def slices(shell):
    """Each as name, then `~` for a span, `<parent` and `@frame`."""
    return " ".join(
        name + "~" * (kind == "async") + (parent and f"<{parent}") + (frame and f"@{frame}")
        for name, kind, parent, frame in shell.query(SLICES)
    )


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


def test_decorators_keep_the_kind_and_signature(shell, python):
    program = '''
        class Model:
            @weft.scope
            def plain(self, depth: int = 1) -> int:
                """Its words."""
                return depth and self.plain(depth - 1) + 1

            @weft.scope("static")
            @staticmethod
            def static():
                return "static"

        @weft.scope("steps")
        def steps():
            try:
                yield (yield 1)
            except KeyError:
                return "caught"

        @weft.scope("call", rows=1)
        async def call():
            await asyncio.sleep(0)
            with weft.scope("within"):
                return "called"

        @weft.scope("stream")
        async def stream():
            try:
                yield (yield 1)
            finally:
                await asyncio.sleep(0)
                print("closed")

        async def main():
            global abandoned
            abandoned = stream()
            print(await call(), await anext(abandoned), await abandoned.asend(2))

        print(Model().plain(), Model().static(), end=" ")
        print(inspect.signature(Model.plain), Model.plain.__doc__)
        generator = steps()
        print(next(generator), generator.send(2))
        with weft.scope("between"), contextlib.suppress(StopIteration):
            generator.throw(KeyError())
        asyncio.run(main())
        assert inspect.isgeneratorfunction(steps) and inspect.iscoroutinefunction(call)
        assert inspect.isasyncgenfunction(stream)
    '''
    assert record(shell, program, python).splitlines() == [
        "1 static (self, depth: int = 1) -> int Its words.",
        "1 2",
        "called 1 2",
        "closed",
    ]
    assert slices(shell) == (
        "Model.plain Model.plain<Model.plain static steps steps between steps<between "
        "call~ within stream~ stream~ stream~"
    )


def test_decorators_know_other_callables(shell, python):
    program = """
        import functools, types

        @weft.scope("old")
        @types.coroutine
        def old():
            yield
            return "old"

        class Handler:
            async def __call__(self, answer):
                await asyncio.sleep(0.01)
                return answer

        @weft.scope("cached")
        @functools.lru_cache
        def cached():
            pass

        async def main():
            partial = weft.scope("partial")(functools.partial(Handler(), 2))
            print(await old(), await weft.scope("object")(Handler())(1), await partial())

        asyncio.run(main())
        cached(), cached.cache_clear(), cached()
        print(cached.cache_info().hits)
    """
    assert record(shell, program, python) == "old 1 2\n0"
    assert slices(shell) == "old~ object~ partial~ cached cached"
    waits = shell.query("select dur > 9e6 from slice where name in ('object', 'partial')")
    assert waits == 2 * [("1",)]


def test_coroutines_keep_their_own_frames(shell, python):
    program = """
        shared = weft.scope("shared")

        @contextlib.contextmanager
        def wrapped(name):
            with weft.scope(name):
                yield

        def helper(name):
            with weft.scope(name):
                pass

        async def later(name, event):
            await event.wait()
            helper(name)

        async def handle(number, mine, other):
            with camera.frame(number), shared, wrapped("waits"), contextlib.ExitStack() as stack:
                stack.enter_context(weft.scope("stacked"))
                other.set()
                await mine.wait()
                with wrapped("straight"):
                    weft.Task(f"task{number}")
                    with camera.frame(number + 10):
                        helper("nested")
                if number == 0:
                    await asyncio.create_task(later("child", mine))
                    await asyncio.to_thread(helper, "thread")
                    return asyncio.create_task(later("outlives", over))

        async def main():
            first, second = asyncio.Event(), asyncio.Event()
            orphan, _ = await asyncio.gather(handle(0, first, second), handle(1, second, first))
            async def stay():
                with camera.frame(5):
                    over.set()
                    await orphan
            await stay()
            helper("outside")

        over = asyncio.Event()
        asyncio.run(main())
    """
    record(shell, program, python)
    assert slices(shell) == (
        "shared~ waits~ stacked~ shared~ waits~ stacked~ straight@1 nested<straight@11 "
        "straight@0 nested<straight@10 child@0 thread@0 outlives outside"
    )
    assert shell.query("""
        select task.name, number from task join frame on frame.id = frame_id order by 1""") == [
        ("task0", "0"),
        ("task1", "1"),
    ]
    # The first to begin is the last to end.
    ends = shell.query("select ts + dur from slice where name = 'shared' order by ts")
    assert int(ends[0][0]) > int(ends[1][0])


def random_body(chance, depth, expected):
    """Lines of a coroutine, and whether they await. Adds to `expected` whether each scope does."""
    lines, awaits = [], False
    for _ in range(chance.randint(1, 3)):
        if depth == 0 or chance.random() < 0.25:
            waits = chance.random() < 0.3
            padding = ["len([n, n])"] * chance.choice([1, 1, 80])  # for jumps of several bytes
            lines += ["await asyncio.sleep(0)"] if waits else padding
        else:
            body, waits = random_body(chance, depth - 1, expected)
            body = [" " + line for line in body]
            name = f"s{len(expected)}"
            scoped = [f"with weft.scope('{name}', n=n):", *body]
            statement = chance.choice(
                [
                    *3 * [scoped],
                    ["try:", *body, "except KeyError:", " pass"],
                    ["try:", " raise KeyError", "except KeyError:", *body],
                    ["try:", " pass", "finally:", *body],
                    ["for _ in range(2):", *body],
                    ["with contextlib.nullcontext():", *body],
                ]
            )
            lines += statement
            if statement is scoped:
                expected[name] = "async" if waits else "thread"
        awaits |= waits
    return lines, awaits


def test_a_block_is_a_span_just_if_it_awaits(shell, python):
    chance, expected, program = random.Random(1), {}, ""
    for i in range(25):
        lines = "\n  ".join(random_body(chance, 4, expected)[0])
        program += f"async def run{i}(n):\n with camera.frame(n):\n  {lines}\n"
    program += textwrap.dedent("""
        async def main():
            await asyncio.gather(*(globals()[f"run{n % 25}"](n) for n in range(50)))
        asyncio.run(main())
    """)
    record(shell, program, python)
    rows = shell.query("""
        select distinct slice.name, kind, incomplete or kind = 'thread' and number is not int_value
        from slice join track on track.id = track_id join args using (arg_set_id)
        left join frame on frame.id = frame_id where slice.category = 'app'""")
    assert len(set(expected.values())) == 2
    assert sorted(rows) == sorted((name, kind, "0") for name, kind in expected.items())


def test_generators_do_not_end_each_other(shell, python):
    program = """
        def holding(name):
            with weft.scope(name):
                yield

        def frames():
            with camera.frame(0):
                yield

        first, second, moved = holding("first"), holding("second"), holding("moved")
        next(first), next(second), next(first, None)
        with weft.scope("then"):
            pass
        next(second, None)
        for _ in frames():
            with weft.scope("consumer"):
                pass
        next(moved)
        thread = threading.Thread(target=next, args=[moved, None])
        thread.start()
        thread.join()
        with weft.scope("last"):
            pass
    """
    record(shell, program, python)
    assert slices(shell) == "first second<first second then<second consumer@0 moved last"


def test_greenlets_get_spans(shell):
    program = """
        import greenlet

        def handle(number):
            with camera.frame(number), weft.scope(f"handle{number}"):
                greenlet.getcurrent().parent.switch()

        with weft.scope("main"):
            both = [greenlet.greenlet(handle) for _ in range(2)]
            for number in 0, 1, 0, 1:
                both[number].switch(number)
    """
    record(shell, program)
    assert slices(shell) == "main handle0~ handle1~"
    assert shell.query("select count(*) from frame_scope") == [("0",)]


def test_greenlets_may_be_imported_late(shell):
    program = """
        @weft.scope("call")
        def call(action):
            action()

        call(int)
        import greenlet
        both = [greenlet.greenlet(call) for _ in range(2)]
        for one in 2 * both:
            one.switch(greenlet.getcurrent().switch)
    """
    record(shell, program)
    assert slices(shell) == "call call~ call~"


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
