"""weft.load and the analyses give what the command line does, which is the reference here."""

import html
import json
import pickle
import re
import shlex
import warnings
from datetime import timedelta
from functools import partial

import pytest
from support import SOURCE, require
from traces import EVERY_COLUMN, RECORDING, weft, write_steps

SHARED_DATA = SOURCE.parent / "shared/data"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_steps(tmp_path / "a.json")
    write_steps(tmp_path / "b.json", slower=2)
    (tmp_path / "trace.weft").write_bytes(RECORDING.read_bytes())


def expect_as_command(shell, capfd, command, ask):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        answer = ask()
    assert capfd.readouterr() == ("", "")
    printed = shell.run(f"weft {command}")
    assert f"{answer}\n" == printed.stdout
    assert answer == json.loads(shell.run(f"weft {command} --json").stdout)
    assert "".join(f"weft: {warning.message}\n" for warning in caught) == printed.stderr
    assert all((each.category, each.filename) == (weft.TraceWarning, __file__) for each in caught)
    return answer


SAME_QUESTIONS = {
    "summary trace.weft": lambda: weft.load(b"trace.weft").summary(),
    "explain trace.weft --deadline 1ns": lambda: weft.load("trace.weft").explain(deadline="1ns"),
    "explain a.json --per step --deadline 0.003s": lambda: weft.load("a.json").explain(
        per="step", deadline=0.003
    ),
    "explain a.json --frame 3 --throughput": lambda: weft.load("a.json").explain(
        frame=3, throughput=True
    ),
    "explain a.json --what-if decode=0.5": lambda: weft.load("a.json").explain(
        what_if={"decode": 0.5}
    ),
    "explain a.json --from 0.1s --to 400ms": lambda: weft.load(
        "a.json", from_=timedelta(milliseconds=100), to="400ms"
    ).explain(),
    "summary a.json --from 1h": lambda: weft.load("a.json", from_="1h").summary(),
    "summary trace.weft a.json": lambda: weft.load(["trace.weft", "a.json"]).summary(),
    "summary a.json b.json --align b.json=2s": lambda: weft.load(
        "a.json", "b.json", align={"b.json": "2s"}
    ).summary(),
    "summary a.json b.json --align b.json=-0.5s": lambda: weft.load(
        "a.json", "b.json", align={"b.json": -0.5}
    ).summary(),
    "summary a.json b.json --align b.json=3.5s": lambda: weft.load(
        "a.json", "b.json", align={"b.json": timedelta(seconds=3.5)}
    ).summary(),
    "summary trace.weft a.json --align 1.5s": lambda: weft.load(
        "trace.weft", "a.json", align=1.5
    ).summary(),
    "summary trace.weft a.json --align start": lambda: weft.load(
        "trace.weft", "a.json", align="start"
    ).summary(),
    "diff a.json b.json --fail-over 5% --to 0.5s": lambda: weft.diff(
        "a.json", "b.json", fail_over="5%", to=0.5
    ),
    "diff a.json trace.weft": lambda: weft.diff(weft.load("a.json"), "trace.weft"),
}


@pytest.mark.parametrize("command", SAME_QUESTIONS)
def test_answers_and_warnings_are_the_commands(shell, capfd, command):
    expect_as_command(shell, capfd, command, SAME_QUESTIONS[command])


@pytest.mark.parametrize(
    "name",
    [
        "traces/kineto_cuda_alexnet.json.gz",
        "traces/android_ftrace.pftrace",
        "tiovx-synthetic/pipeline.bin",
        "xrt/kv260-2025.2-native",
    ],
)
def test_other_tracers_files_and_folders(shell, capfd, name):
    path = SHARED_DATA / name
    require(path.exists(), f"{path} is missing")
    expect_as_command(shell, capfd, f"summary {path}", lambda: weft.load(path).summary())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_symbols_name_a_stripped_programs_functions(shell):
    shell.write("app.c", "int main(void) {\n  return 0;\n}\n")
    build_id, address = shell.output_of(r"""
        mkdir built; cc -g -Wl,--build-id app.c -o built/app
        readelf -n built/app | sed -n 's/.*Build ID: //p'; nm built/app | sed -n 's/ T main$//p'
    """).split()
    rows = [
        f'binary id=app/0 path="/board/app" build_id={build_id}',
        f"callsite id=/0 binary_id=app/0 address={int(address, 16)}",
        "stack_sample utid=app/7/app/7 callsite_id=/0",
    ]
    log = shell.write(
        "log.txt", "".join(f"weft 1.000000000 {row} ;\n" for row in ["begin", *rows, "end"])
    )
    named = weft.load(log, symbols=shell.folder / "built").query(
        "select function, line from callsite"
    )
    assert named.to_numpy().tolist() == [["main", 1]]
    assert weft.load(log).query("select function from callsite").function.isna().all()


SAME_MISTAKES = {
    "summary missing.weft": lambda: weft.load("missing.weft"),
    "summary /dev/null": lambda: weft.load("/dev/null"),
    "summary a.json --from soon": lambda: weft.load("a.json", from_="soon"),
    "summary a.json --from 2s --to 1s": lambda: weft.load("a.json", from_=2, to=1),
    "summary a.json --symbols nowhere": lambda: weft.load("a.json", symbols=["nowhere"]),
    "summary a.json b.json --align nothing": lambda: weft.load("a.json", "b.json", align="nothing"),
    "convert -o out.html": lambda: weft.load([]),
    "explain a.json --frame 999": lambda: weft.load("a.json").explain(frame=999),
    "explain a.json --per a --thread 1": lambda: weft.load("a.json").explain(per="a", thread=1),
    "explain a.json --what-if decode": lambda: weft.load("a.json").explain(what_if="decode"),
    "diff a.json b.json --fail-over 5": lambda: weft.diff("a.json", "b.json", fail_over=5),
    "convert a.json -o a.html -t x": lambda: weft.load("a.json").report(threshold="x"),
    "query a.json -e 'select duration from slice'": lambda: weft.load("a.json").query(
        "select duration from slice"
    ),
    "query a.json -e 'select 1' --per x": lambda: weft.load("a.json").query("select 1", per="x"),
}


@pytest.mark.parametrize("command", SAME_MISTAKES)
def test_errors_have_the_commands_words(shell, command):
    with pytest.raises(weft.Error) as raised:
        SAME_MISTAKES[command]()
    assert f"weft: {raised.value}\n" == shell.run(f"weft {command}").stderr


def test_odd_paths(tmp_path):
    name = "-\udcff \n.json"
    write_steps(tmp_path / name)
    assert weft.load(name).query("select count(*) as n from slice").n[0] == 120
    with pytest.raises(ValueError, match="null"):
        weft.load("a.json\0b")
    with pytest.raises(TypeError):
        weft.load([7])
    with pytest.raises(weft.Error, match=r"give them to weft\.load"):
        weft.diff(weft.load("a.json"), "b.json", to=1)


def test_open_files_and_unknown_keywords_are_refused():
    with open("a.json") as file, pytest.raises(TypeError, match="path, and not an open file"):
        weft.load(file)
    trace = weft.load("a.json")
    for method in trace.explain, trace.report, partial(trace.query, "select 1"):
        with pytest.raises(TypeError, match=r"^unexpected keyword 'dedline'; .* deadline$"):
            method(dedline=1)


def test_any_cell_of_a_data_frame_is_a_parameter():
    trace = weft.load("a.json")
    cells = trace.query("select dur from slice union all select null").dur
    row = trace.query("select ? as yes, typeof(?) as missing", [cells[0] > 0, cells.iloc[-1]])
    assert row.to_numpy().tolist() == [[1, "null"]]


def test_a_warning_can_be_made_an_error():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(weft.TraceWarning, match="a warning of the recording"):
            weft.load(EVERY_COLUMN)


def page_in(frame):
    match = re.fullmatch(
        r'<iframe [^<>]*sandbox="allow-scripts" srcdoc="([^"<>]*)"[^<>]*></iframe>', frame
    )
    return html.unescape(match[1]).removesuffix('<base href="about:srcdoc">')


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_notebook_gets_the_commands_pages(shell):
    def written_by(command):
        shell.output_of(f"weft {command} -o page.html")
        return (shell.folder / "page.html").read_text()

    trace = weft.load("a.json")
    assert page_in(trace._repr_html_()) == written_by("convert a.json")
    assert page_in(trace.explain(per="decode")._repr_html_()) == written_by(
        "convert a.json --per decode"
    )
    assert trace.report(threshold="2ms").html == written_by("convert a.json -t 2ms")
    assert page_in(weft.diff(trace, "b.json")._repr_html_()) == written_by("diff a.json b.json")
    assert trace.explain(what_if="decode=0")._repr_html_() is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_answer_is_a_dict_that_can_be_pickled():
    answer = weft.load("a.json").explain()
    assert [frame["frame"] for frame in answer["streams"][0]["slow"]] == [17]
    copy = pickle.loads(pickle.dumps(answer))
    assert (json.dumps(copy), str(copy)) == (json.dumps(answer), str(answer))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_report_works_in_its_frame_and_cannot_leave_it(shell):
    require((SOURCE / "web/node_modules").exists(), "./dev test installs the browser's driver")
    name = '"></iframe></script><img src=x onerror="top.hacked=1">&amp;'
    trace = weft.load(write_steps(shell.folder / "<b>&.json", name=name))
    shell.write(
        "notebook.html", f'<meta charset="utf-8">{trace.explain(per="*img*")._repr_html_()}'
    )
    script = f"""
        import {{ launch }} from "{SOURCE}/web/test/browser.js";
        const browser = await launch();
        const page = await browser.newPage();
        const errors = [];
        page.on("pageerror", (error) => errors.push(error.message));
        await page.goto("{shell.folder.as_uri()}/notebook.html");
        const frame = page.frames()[1];
        await frame.locator("nav a").last().click();
        await frame.waitForFunction(() => scrollY > 0);
        const seen = await frame.evaluate(() => ({{
          origin, text: document.body.innerText, images: document.images.length,
        }}));
        console.log(JSON.stringify({{ ...seen, errors, address: frame.url() }}));
        await browser.close();
    """
    seen = json.loads(
        shell.output_of(f"LD_PRELOAD= node --input-type=module -e {shlex.quote(script)}")
    )
    assert name in seen["text"] and "<b>&.json" in seen["text"]
    assert (seen["origin"], seen["images"], seen["errors"]) == ("null", 0, [])
    assert seen["address"].startswith("about:srcdoc#")


def test_the_manuals_examples_run(package_shell):
    blocks = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/notebooks.md").read_text(), re.S)
    package_shell.write("shown.py", "".join(blocks))
    printed = package_shell.output_of("""
        cp a.json old.weft; cp b.json new.weft; cp a.json torch.json; /usr/bin/python3 shown.py
    """)
    assert "regression" in printed
