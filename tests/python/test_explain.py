"""Explaining real services. tests/functions has such cases as built traces, with exact times."""

import shutil

import pytest
from support import DEBIAN_PYTHON, SOURCE, require_root

# For each plant: the kind, and the key and value that name it.
CAUSES = {
    "helper": ("compute", "function", "slow_helper"),
    "gc": ("compute", "culprit", "gc"),
    "import": ("compute", "culprit", "import plugin{}"),
    "sleep": ("sleep", "function", "back_off"),
    "io": ("sleep", "function", "ask_database"),
    "gil": ("compute", "function", "upload_statistics"),
    "gil_in_c": ("compute", "function", "check_names"),
    "gil_gc": ("compute", "culprit", "gc"),
    "job": ("compute", "function", "resize_image"),
    "task": ("compute", "function", "rotate_logs"),
    "task_sleep": ("sleep", "function", "back_off"),
    "await": ("sleep", "function", "respond"),
}
HANDLERS = {"threads": "handle", "asyncio": "respond"}
CALM_REQUESTS = 15  # From one plant to the next.


def check_holder(frames, key, value):
    """The reporter may begin late, and holds that are short may have too few samples for a name."""
    holds = [
        cause
        for causes in frames
        for cause in causes
        if (cause["kind"], cause["thread"], cause.get("lock")) == ("compute", "reporter_0", "GIL")
    ]
    assert value in {hold[key] for hold in holds}, holds
    if key == "function":
        assert {hold[key] for hold in holds} <= {value, None}, holds


def check_plants(shell, weft, python, style, plants):
    del shell.environment["WEFT_OPTIONS"]
    shutil.copy(SOURCE / "tests/python/planted_service.py", shell.folder)
    service = f"{python} planted_service.py {style} {plants} 1 200"
    planted = shell.output_of(f"{weft} record --per {HANDLERS[style]} -- {service}")
    # With this deadline, every frame has its causes.
    (stream,) = shell.explain("trace.weft --deadline 1ns")["streams"]
    causes = {frame["frame"]: frame["causes"] for frame in stream["slow"]}
    for number, plant in map(str.split, planted.splitlines()):
        kind, key, value = CAUSES[plant]
        if plant.startswith("gil"):
            check_holder(
                [causes[int(number) + later] for later in range(CALM_REQUESTS)], key, value
            )
            continue
        # On a busy machine, other programs may have taken more of the time.
        cause = next(cause for cause in causes[int(number)] if cause["kind"] == kind)
        assert cause[key] == value.format(number), (plant, cause)


def test_the_manuals_service_has_its_three_spikes(shell):
    del shell.environment["WEFT_OPTIONS"]
    service = SOURCE / "examples/python/service.py"
    shell.output_of(f"weft record --per handle -- {DEBIAN_PYTHON} {service}")
    (stream,) = shell.explain("trace.weft --deadline 1ns")["streams"]
    causes = [cause for frame in stream["slow"] for cause in frame["causes"]]
    assert "gc" in {cause["culprit"] for cause in causes}
    named = {(cause.get("thread"), cause.get("function"), cause.get("lock")) for cause in causes}
    assert named >= {("worker", "load_labels", None), ("reporter", "upload_statistics", "GIL")}
    assert "--what-if python3=0" not in shell.output_of("weft explain trace.weft")


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("style", "plants"),
    [("threads", "helper,import,sleep,gil_in_c,job"), ("asyncio", "task,task_sleep,await")],
)
def test_a_user_gets_the_causes(shell, users_weft, style, plants):
    check_plants(shell, users_weft, DEBIAN_PYTHON, style, plants)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("style", "plants"),
    [
        # `gil` is last: on a busy machine it outlasts its requests, and would delay the next plant.
        ("threads", "helper,gc,import,sleep,io,job,gil_in_c,gil_gc,gil"),
        ("asyncio", "helper,task,task_sleep,await,job"),
    ],
)
def test_root_gets_the_causes(shell, python, style, plants):
    require_root()
    check_plants(shell, "weft", python, style, plants)


def test_a_program_without_frames_gets_advice_for_python(shell):
    program = "import gc, json, decimal; [gc.collect() for _ in range(20)]"
    recorded = shell.run(f"weft record -- {DEBIAN_PYTHON} -c '{program}'").stderr
    summary = shell.output_of("weft summary trace.weft")
    for text in recorded, summary, shell.output_of("weft explain trace.weft"):
        assert "weft record --per FUNCTION" in text
        assert "the Python package weft" in text
    assert shell.explain()["unit"] is None
    assert summary.count("import ") == 1
    assert "Costliest slices" not in summary
