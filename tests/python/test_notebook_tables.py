"""Queries as DataFrames and as Arrow. A heavy test runs this file again with the newest pandas."""

import importlib.util
import json
import random
import shlex
from pathlib import Path

import numpy
import pandas
import pytest
from traces import EVERY_COLUMN, RECORDING, weft, write_steps

pytestmark = pytest.mark.filterwarnings("error", "ignore::UserWarning")
TEXT = pandas.Series([""]).dtype
ODD_COLUMNS = """
    with t(whole, real, numbers, inexact, mixed, text, blob, unknown) as (values
      (9223372036854775807, 0.1, 1, 9007199254740993, 1, '2020-01-01', x'ff00', null),
      (null, null, null, null, null, null, null, null),
      (-9223372036854775808, -9e999, 2.5, 0.5, 'one', cast(x'61ff00' as text), x'', null))
    select *, 1 as whole, 2 as whole from t"""


@pytest.fixture
def trace():
    return weft.load(RECORDING)


def cells(column):
    return [None if pandas.isna(cell) else cell for cell in column.astype(object)]


def rows(table):
    return [list(row) for row in zip(*(cells(table[name]) for name in table), strict=True)]


def test_every_column_is_as_the_command_prints_it(shell):
    trace = weft.load(EVERY_COLUMN)
    names = trace.query("select name from pragma_table_list where name not glob 'sqlite*'").name
    queries = [f"select * from {name};" for name in names]
    printed = shell.output_of(
        f"weft query {EVERY_COLUMN} --json -e {shlex.quote(''.join(queries))}"
    )
    assert len(queries) > 30
    for sql in queries:
        expected, end = json.JSONDecoder().raw_decode(printed)
        printed = printed[end:].lstrip()
        table = trace.query(sql)
        assert [dict(zip(table, row, strict=True)) for row in rows(table)] == expected, sql


def test_odd_columns(trace):
    table = trace.query(ODD_COLUMNS)
    assert {name: (table[name].dtype, cells(table[name])) for name in table} == {
        "whole": ("Int64", [2**63 - 1, None, -(2**63)]),
        "real": (float, [0.1, None, -numpy.inf]),
        "numbers": (float, [1, None, 2.5]),
        "inexact": (object, [2**53 + 1, None, 0.5]),
        "mixed": (object, [1, None, "one"]),
        "text": (TEXT, ["2020-01-01", None, "a\ufffd\0"]),
        "blob": (object, [b"\xff\0", None, b""]),
        "unknown": (object, [None] * 3),
        "whole:1": ("Int64", [1] * 3),
        "whole:2": ("Int64", [2] * 3),
    }


@pytest.mark.parametrize("condition", ["0", "parent_id is null and task_id is null"])
def test_a_column_without_values_has_its_declared_type(trace, condition):
    table = trace.query(f"select parent_id, name from slice where {condition}")
    assert table.parent_id.isna().all()
    assert list(table.dtypes) == ["Int64", TEXT]


def test_parameters(trace):
    values = [None, -(2**63), 0.5, "'; drop --\0é", b"\0", "", b""]
    assert rows(trace.query("select ?, ?, ?, ?, ?, ?, ?", values)) == [values]
    assert rows(trace.query("select :a + @a, $b", {"a": 2, "b": True, "c": 0})) == [[4, 1]]
    assert rows(trace.query("select ?, ?", (numpy.int64(2**62), numpy.float32(1)))) == [[2**62, 1]]
    script = "create table t as select ? as a; select a, ? from t; drop table t"
    assert rows(trace.query(script, [1, 2])) == [[1, 2]]


@pytest.mark.parametrize(
    ("sql", "parameters", "error", "words"),
    [
        ("select ?, ?", [1], weft.Error, "parameter 2: no value"),
        ("select :a", {"b": 1}, weft.Error, "parameter :a: no value"),
        ("select ?", [1, 2], weft.Error, "parameter 2: there is no ?"),
        ("select ?", [2**63], weft.Error, "does not fit in 64 bits"),
        ("select ?", [[1]], TypeError, "parameter 1: .* not list"),
        ("select ?", "a", TypeError, "in a list or a dict"),
        ("select 1\0", (), weft.Error, "a NUL byte"),
        ("select median(name) from slice", (), weft.Error, "SQL line 1"),
    ],
)
def test_bad_queries_leave_the_trace_usable(trace, sql, parameters, error, words):
    with pytest.raises(error, match=words):
        trace.query(sql, parameters)
    assert len(trace.query("select * from trace_bounds")) == 1


def test_views_last_while_the_choice_of_frames_changes(tmp_path):
    trace = weft.load(write_steps(tmp_path / "steps.json"))
    assert trace.query("create view late as select distinct number from cause").shape == (0, 0)
    for frame, expected in [(None, 17), (3, 3), (None, 17)]:
        assert rows(trace.query("select * from late", frame=frame)) == [[expected]]


def test_a_data_frame_is_the_users_own():
    trace = weft.load(RECORDING)
    changed, kept = (trace.query("select dur from slice") for _ in range(2))
    total = kept.dur.sum()
    changed.loc[0, "dur"] += 1
    assert trace.query("select sum(dur) as total from slice").total[0] == total
    del trace
    assert kept.dur.sum() == total > 0


def random_query(chance):
    """Mostly plain scans, and statements that differ from one by a little."""
    columns = ["id", "ts", "dur", "name", "category", "parent_id", "task_id", "*"]
    columns = chance.choices(columns, k=chance.randint(1, 3))
    columns += chance.choice([[]] * 8 + [["7"], ["dur + 1"], ["slice.rowid"]])
    conditions = chance.choices(
        [
            *("dur > 1010000", "dur <= :dur", "id = 77", "id between 5 and 17000", "name = 'step'"),
            *("parent_id is null", "category is not null", "name = :name", "name like 'd%'"),
            *("id in (3, 1, 2)", "name in ('step', 'x')", "(id < 3 or id > 17990)", "dur % 7 = 0"),
            *("id > (select count(*) from thread)", "dur < 0", "1"),
        ],
        k=chance.randint(1, 2),
    )
    source = chance.choice(["slice"] * 8 + ["slice, (select 1 as a union select 2)"])
    order = chance.choice(
        ["", "", "order by dur desc, id", "order by name, id", "order by id desc"]
    )
    limit = chance.choice([""] * 4 + ["limit 5", "limit 17001", "limit 0", "limit 9 offset 3"])
    distinct = chance.choice([""] * 8 + ["distinct"])
    return (
        f"select {distinct} {', '.join(columns)} from {source}"
        f" where {' and '.join(conditions)} {order} {limit}"
    )


def test_copying_columns_gives_what_stepping_through_sqlite_does(tmp_path):
    trace = weft.load(write_steps(tmp_path / "steps.json", count=9000))
    chance = random.Random(1)
    parameters = {"dur": 1_505_000, "name": "decode"}
    for _ in range(120):
        sql = random_query(chance)
        table = trace.query(sql, parameters)
        # A limit that is no literal integer keeps a statement from being a plain scan.
        slow_sql = sql.replace("limit", "limit 0.0 +") if "limit" in sql else f"{sql} limit 1e9"
        stepped = trace.query(slow_sql, parameters)
        assert table.equals(stepped), sql
    for sql, count in [
        ("select id from slice union all select 1", 18001),
        ("select 1 union all select id from slice", 18001),
        ("select value from json_each('[1, 2]') where (select min(dur) from slice) > 0", 2),
        ("select id from slice limit case when random() is null then 5 else 2 + 1 end", 3),
        ("select count(*) from slice", 1),
    ]:
        assert len(trace.query(sql)) == count, sql


# Debian has no pyarrow.
if importlib.util.find_spec("pyarrow"):
    import pyarrow

    def test_odd_columns_in_arrow(trace):
        table = trace.query_arrow(ODD_COLUMNS)
        table.validate(full=True)
        assert {
            name: (str(table[name].type), table[name].to_pylist()) for name in table.schema.names
        } == {
            "whole": ("int64", [2**63 - 1, None, -(2**63)]),
            "real": ("double", [0.1, None, -numpy.inf]),
            "numbers": ("double", [1, None, 2.5]),
            "inexact": ("large_string", ["9007199254740993", None, "0.5"]),
            "mixed": ("large_string", ["1", None, "one"]),
            "text": ("large_string", ["2020-01-01", None, "a\ufffd\0"]),
            "blob": ("large_binary", [b"\xff\0", None, b""]),
            "unknown": ("null", [None] * 3),
            "whole:1": ("int64", [1] * 3),
            "whole:2": ("int64", [2] * 3),
        }

    @pytest.mark.parametrize("sql", ["select * from slice", "select * from slice where 0", ""])
    def test_a_stream_can_be_read_twice_and_after_its_trace_is_gone(tmp_path, sql):
        trace = weft.load(write_steps(tmp_path / "steps.json", count=9000))
        stream, expected = trace.query_stream(sql), rows(trace.query(sql))
        del trace
        stream.__arrow_c_stream__()  # one that is never read
        tables = [pyarrow.table(stream) for _ in range(2)]
        del stream
        for table in tables:
            table.validate(full=True)
            assert [list(row.values()) for row in table.to_pylist()] == expected


@pytest.mark.heavy
def test_with_the_newest_pandas_and_pyarrow(shell, frameworks_python):
    """That environment borrows this one's pytest."""
    for name in ["pytest", "_pytest", "py", "pluggy", "iniconfig", "attr", "packaging"]:
        origin = Path(importlib.util.find_spec(name).origin)
        source = origin.parent if origin.name == "__init__.py" else origin
        (shell.folder / source.name).symlink_to(source)
    printed = shell.output_of(
        f"{frameworks_python} -B -m pytest -v -p no:cacheprovider -m 'not heavy' {__file__}"
    )
    assert "test_odd_columns_in_arrow PASSED" in printed
