"""Prints for each case: what it is, its ms through CSV, its ms by the package, and any target."""

import statistics
import subprocess
import sys
import time

import pandas
import weft

ROUNDS = 7
TARGET = 10
path = sys.argv[1]
loaded = weft.load(path)


def by_csv(sql):
    with open("rows.csv", "wb") as file:
        subprocess.run(["weft", "query", path, "--csv", "-e", sql], stdout=file, check=True)
    return pandas.read_csv("rows.csv")


def median_ms(*ways):
    """The ways take turns. A result is freed only after its time is taken."""
    times = [[] for _ in ways]
    for _ in range(ROUNDS):
        for way, own_times in zip(ways, times, strict=True):
            start = time.perf_counter()
            result = way()
            own_times.append(time.perf_counter() - start)
            del result
    return [round(1000 * statistics.median(own_times)) for own_times in times]


def compare(what, sql, target=""):
    table, expected = loaded.query(sql), by_csv(sql)
    assert table.shape == expected.shape and len(table) >= 1_000_000
    assert table.dur.sum() == expected.dur.sum() and list(table.name) == list(expected.name)
    del table, expected
    csv, csv_load, with_load, without = median_ms(
        lambda: by_csv(sql),
        lambda: by_csv("select 1"),
        lambda: weft.load(path).query(sql),
        lambda: loaded.query(sql),
    )
    print(f"{what} (pandas {pandas.__version__})", csv - csv_load, without, target, sep=",")
    print("  with the load on both sides", csv, with_load, target, sep=",")


compare("All of slice", "select * from slice", TARGET)
compare("Three columns", "select ts, dur, name from slice")
compare(
    "A join of five",
    """
    select ts, dur, slice.name, depth, track.name as track
    from slice join track on track.id = track_id""",
)
