"""The onnxruntime module gives what the C API gives, and does what it does without Weft."""

import os

import pytest
from support import BUILD, DEBIAN_PYTHON, PYTHONS, SOURCE, find_python, require

heavy = pytest.mark.heavy
SCENARIOS = SOURCE / "tests/python/onnx_scenarios.py"
# One that profiles single runs, and one that cannot.
NEW, OLD = "frameworks", "onnxruntime-1.24"
OPERATORS = "(select slice.* from slice join args using (arg_set_id) where key = 'op_type')"


@pytest.fixture(params=[NEW, OLD])
def module(request):
    return request.param


@pytest.fixture(autouse=True)
def models(shell):
    shell.environment["PYTHONPATH"] = f"{SOURCE}/bench/python_services:{BUILD}/python"
    shell.environment["TMPDIR"] = str(shell.folder)


def record(shell, module, scenario, runs=10_000):
    """So many runs of each session get operators, however slow the machine is."""
    limit = f"WEFT_ONNX_RUNS={runs}" if runs else ""
    outcome = shell.run(f"{limit} weft record -- {find_python(module)} {SCENARIOS} {scenario}")
    assert outcome.returncode == 0, outcome.stderr
    return outcome


def assert_same(shell, module, scenario, runs=10_000):
    plain = shell.run(f"{find_python(module)} {SCENARIOS} {scenario}")
    assert plain.returncode == 0, plain.stderr
    files = {*os.listdir(shell.folder), "trace.weft"}
    recorded = record(shell, module, scenario, runs)
    assert recorded.stdout == plain.stdout
    assert all(line.startswith("weft: ") for line in recorded.stderr.splitlines())
    assert "not recorded" not in recorded.stderr
    assert set(os.listdir(shell.folder)) == files
    assert shell.query("select * from stats") == []
    return recorded.stdout


def streams(shell):
    """For each: its frames, those that were dropped, and those that have operators."""
    rows = shell.query(f"""
        select stream, count(*), sum(status = 'dropped'),
               sum(id in (select frame_id from {OPERATORS} where frame_id not null))
        from frame group by 1""")
    return {stream: tuple(map(int, counts)) for stream, *counts in rows}


def number(shell, sql):
    return int(shell.query(sql)[0][0])


@heavy
def test_c_and_python_give_the_same_rows(shell, module):
    program = "onnx_run" if module == NEW else "old_onnx_run"
    require((BUILD / "tests" / program).exists(), f"{program} has not been built")
    (model,) = PYTHONS.glob("onnx-models/lib/python3.*[0-9][0-9]/**/light/light_squeezenet.onnx")

    def rows():
        return [
            shell.query(sql)
            for sql in (
                "select stream, number, status from frame",
                "select name, value from metadata where name glob 'onnx*' order by 1",
                "select name from clock where name glob 'onnx*'",
                "select reason from loss",
                "select * from log",
                """select slice.name, frame_id, parent.name, key, string_value from
                   (select * from slice where category = 'onnx' and name != 'weft profiling') slice
                   left join (select id, name from slice) parent on parent.id = parent_id
                   left join args using (arg_set_id) order by 2, 1, 4""",
            )
        ]

    printed = shell.output_of(f"WEFT_ONNX_RUNS=9 weft record -- {program} {model} 5 2")
    of_c = rows()
    result = assert_same(shell, module, f"network {model} 5")
    assert float.fromhex(result) == float.fromhex(printed.split()[1])
    assert streams(shell) == {"light_squeezenet": (5, 0, 5)}
    assert rows() == of_c


@heavy
def test_each_way_to_run_is_a_frame(shell, module):
    assert_same(shell, module, "every_method")
    assert streams(shell) == {"products": (5, 0, 5)}
    assert number(shell, "select count(*) from slice where name = 'CreateSession'") == 2


@heavy
@pytest.mark.parametrize("runs", [10_000, 5])
def test_run_async(shell, module, runs):
    assert_same(shell, module, "asynchronous", runs)
    counts = streams(shell)
    assert counts["products"][:2] == (20, 1)
    assert counts["products"][2] >= min(runs, 19)
    assert counts["products 2"] == (1, 1, 0)
    on_caller = f"""select count(*) from {OPERATORS}
                    where track_id in (select track_id from slice where name = 'RunAsync')"""
    assert number(shell, on_caller) == 0


@heavy
def test_errors_pass_through_and_drop_their_frames(shell, module):
    assert assert_same(shell, module, "errors", runs=None).count("Traceback") == 6
    assert streams(shell)["products"][:2] == (4, 3)
    messages = [
        row[0] for row in shell.query("select message from log where message like '%run()%'")
    ]
    assert messages == ["products: run(): incompatible function arguments"] * 2


@heavy
def test_the_module_looks_the_same(shell, module):
    assert "False mine\nFalse mine\n0 ''" in assert_same(shell, module, "looks")
    assert sum(with_operators for _, _, with_operators in streams(shell).values()) == 2


@heavy
def test_the_program_keeps_its_own_profile(shell, module):
    assert assert_same(shell, module, "own_profile", runs=None).split() == ["True", "15", "6"]
    assert streams(shell) == {"products": (5, 0, 5), "products 2": (2, 0, 2)}


@heavy
@pytest.mark.parametrize("runs", [10_000, 20, None])
def test_threads_share_a_session_and_run_options(shell, module, runs):
    assert "nothing" in assert_same(shell, module, "shared_options", runs)
    frames, dropped, with_operators = streams(shell)["products"]
    assert (frames, dropped) == (41, 1)
    assert with_operators == min(runs, 40) if runs else with_operators > 0
    per_frame = (
        f"select distinct count(*), count(distinct track_id) from {OPERATORS} group by frame_id"
    )
    assert shell.query(per_frame) == [("3", "1")]


@heavy
def test_terminate_reaches_a_profiled_run(shell, module):
    assert assert_same(shell, module, "terminated").startswith("True")


@heavy
def test_a_signal_handlers_exception_is_never_lost(shell):
    assert assert_same(shell, NEW, "interrupted", runs=10**9) == ""
    assert number(shell, "select count(*) from frame where status not in ('ok', 'dropped')") == 0


@heavy
def test_children_record_their_own_runs(shell, module):
    assert_same(shell, module, "children", runs=None)
    assert number(shell, "select count(*) from frame") == 802
    assert number(shell, f"select count(distinct track_id) from {OPERATORS}") == 3


@heavy
def test_forking_while_another_thread_runs(shell, module):
    assert len(record(shell, module, "fork_amid_runs", runs=None).stdout.split()) == 10
    assert number(shell, f"select count(distinct track_id) from {OPERATORS}") >= 10


@heavy
@pytest.mark.parametrize("pool", ["own", "shared"])
def test_no_run_fails_or_hangs_as_a_profile_begins_or_ends(shell, module, pool):
    assert_same(shell, module, f"crowd {pool}", runs=None)
    frames, dropped, with_operators = map(sum, zip(*streams(shell).values(), strict=True))
    assert (frames, dropped) == (600, 0)
    assert with_operators > 0


def operators_by_frame(shell):
    return shell.query(f"""
        select stream, number, count(*) from {OPERATORS} operator
        join frame on frame.id = operator.frame_id group by 1, 2""")


@heavy
def test_a_run_belongs_to_the_frame_of_per(shell, module):
    python = find_python(module)
    shell.output_of(f"WEFT_ONNX_RUNS=9 weft record --per handle -- {python} {SCENARIOS} requests")
    assert operators_by_frame(shell) == [("handle", str(number), "6") for number in range(3)]
    assert streams(shell)["products"] == (6, 0, 0)


@heavy
def test_a_run_belongs_to_the_programs_own_frame(shell, module):
    shell.write(
        "app.py",
        f"""
        import sys, weft
        sys.path.append("{SCENARIOS.parent}")
        from onnx_scenarios import open_session, run
        session = open_session()
        with weft.Stream("camera").frame(7):
            run(session, 2)
        """,
    )
    shell.output_of(f"WEFT_ONNX_RUNS=9 weft record -- {find_python(module)} app.py")
    assert operators_by_frame(shell) == [("camera", "7", "6")]


@heavy
def test_a_session_that_is_never_released(shell, module):
    assert_same(shell, module, "never_released")
    assert streams(shell) == {"products": (3, 0, 3)}


@heavy
def test_a_wait_for_the_gil_is_neither_ours_nor_an_operators(shell, module):
    record(shell, module, "beside_a_busy_thread")
    assert streams(shell) == {"products": (10, 0, 10)}
    parents = shell.query("""
        select distinct parent.name from slice wait join slice parent on parent.id = wait.parent_id
        where wait.name = 'GIL' and wait.frame_id not null""")
    assert parents == [("Run",)]
    assert shell.query("select * from stats") == []


@heavy
def test_operators_come_after_the_conversion_of_inputs(shell, module):
    record(shell, module, "from_lists")
    # The conversion takes ten times as long as a product.
    later = """select count(*) from slice step join slice run on run.id = step.parent_id
               where step.name = 'step 0' and step.ts - run.ts > step.dur"""
    assert number(shell, later) >= 2


@heavy
@pytest.mark.parametrize("module", [NEW, OLD, "onnxruntime-1.22"])
def test_memory_does_not_grow(shell, module):
    assert int(record(shell, module, "growth", runs=None).stdout) < 1000
    assert streams(shell)["products 2"][2] > 0


@heavy
def test_an_old_module_leaves_thread_pools_unprofiled(shell):
    assert_same(shell, "onnxruntime-1.22", "shared_options", runs=None)
    assert streams(shell) == {"products": (41, 1, 0)}
    assert number(shell, "select count(*) from log where message like '%so old a Python%'") == 1


@heavy
@pytest.mark.parametrize("style", ["threaded", "asyncio"])
def test_explain_names_a_slow_operator(shell, frameworks_python, style):
    shell.write(
        "service.py",
        """
        import asyncio, concurrent.futures, sys
        import detector_model, numpy as np, onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(detector_model.build(), options)
        pixels = np.ones((30_000, detector_model.WIDTH), np.float32)

        def handle(request):
            faces = pixels if request == 25 else pixels[:8]
            boxes, scores = pixels[None, :1, :4], pixels[None, :1, :1]
            session.run(None, dict(image=pixels[:64], faces=faces, boxes=boxes, scores=scores))

        async def serve():
            for request in range(40):
                await asyncio.to_thread(handle, request)

        if sys.argv[1] == "asyncio":
            asyncio.run(serve())
        else:
            with concurrent.futures.ThreadPoolExecutor(2) as pool:
                list(pool.map(handle, range(40)))
        """,
    )
    shell.output_of(f"WEFT_ONNX_RUNS=40 weft record -- {frameworks_python} service.py {style}")
    (stream,) = shell.explain()["streams"]
    slowest = max(stream["slow"], key=lambda frame: frame["dur_ns"])
    assert slowest["causes"][0]["culprit"] == "match_faces"


@pytest.mark.parametrize(
    "source",
    [
        "",
        """
        from types import SimpleNamespace
        class Anything:
            terminate = property()
            def register_custom_ops_library(self, path): pass
        capi = SimpleNamespace(_pybind_state=SimpleNamespace(
            InferenceSession=Anything, RunOptions=Anything, SessionOptions=Anything))
        """,
    ],
    ids=["empty", "without_a_runtime"],
)
def test_an_unknown_module_runs_with_one_line(shell, source):
    shell.write("onnxruntime.py", source)
    outcome = shell.run(f"weft record -- {DEBIAN_PYTHON} -c 'import onnxruntime; print(42)'")
    assert (outcome.returncode, outcome.stdout) == (0, "42\n")
    assert outcome.stderr.count("weft: onnxruntime is not recorded: ") == 1
