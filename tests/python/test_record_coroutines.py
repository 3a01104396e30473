"""The package's scopes and decorators in coroutines, generators and greenlets."""

import random
import textwrap

import pytest
from record_support import record, slices

pytestmark = pytest.mark.usefixtures("package_shell")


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
