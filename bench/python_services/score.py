"""score.py FOLDER PLANTS [--misses]: compares what `weft explain` said with the services' truth.

FOLDER has a folder for each recording, with `about`, `truth.jsonl` and `explain.json`.
"""

import collections
import json
import pathlib
import sys

from plants import VARIANTS

TARGET_PERCENT = 95


def late_frames(recording, per):
    """Those of the `--per` function, and not of a model that it runs. Without one, all."""
    file = recording / "explain.json"
    streams = json.loads(file.read_text())["streams"] if file.exists() else []
    return [frame for stream in streams if per in ("-", stream["name"]) for frame in stream["slow"]]


def frame_of(plant, frames):
    """The frame whose edges are nearest to the request's. It must cover half of the request."""

    def edges(frame):
        return frame["ts"] + (frame["late_start_ns"] or 0), frame["ts"] + frame["dur_ns"]

    def covers(frame):
        begin, end = edges(frame)
        overlap = min(end, plant["end_ts"]) - max(begin, plant["ts"])
        return 2 * overlap > plant["end_ts"] - plant["ts"]

    def distance(frame):
        begin, end = edges(frame)
        return abs(begin - plant["ts"]) + abs(end - plant["end_ts"])

    return min(filter(covers, frames), key=distance, default=None)


def names(cause, answer):
    if "process" in answer:
        culprits = cause["culprit"], cause.get("process")
        return cause["kind"] == "preempted" and answer["process"] in culprits
    if "functions" in answer:
        # A comprehension, as in `f.<locals>.<setcomp>`, is part of its function.
        return (cause.get("function") or "").split(".<locals>.<")[0] in answer["functions"]
    file = (cause.get("function_at") or {}).get("file")
    return cause["culprit"] == answer["culprit"] or (
        file is not None and file == answer.get("file")
    )


def verdicts(recording):
    who, style, python, per = (recording / "about").read_text().split()
    frames = late_frames(recording, per)
    for line in (recording / "truth.jsonl").read_text().splitlines():
        plant = json.loads(line)
        frame = frame_of(plant, frames)
        cause = frame["causes"][0] if frame and frame["causes"] else None
        yield plant | {
            "recording": recording.name,
            "who": who,
            "columns": [style, python] if who == "root" else ["as a user"],
            "frame": frame and frame["frame"],
            "cause": cause,
            "right": cause is not None and names(cause, plant["answer"]),
        }


def tally(plants):
    return f"{sum(plant['right'] for plant in plants)}/{len(plants)}" if plants else "-"


def print_targets(plants, wanted):
    for kind in VARIANTS:
        own = [plant for plant in plants if plant["kind"] == kind and plant["who"] == "root"]
        if own:
            percent = 100 * sum(plant["right"] for plant in own) / len(own)
            verdict = "met" if percent >= TARGET_PERCENT else "MISSED"
            short = f", but {wanted - len(own)} could not be planted" if len(own) < wanted else ""
            figure, target = f"{tally(own)}, {percent:.0f}%", f"{TARGET_PERCENT}%"
            print(f"{'Python, as root: ' + kind:42} {figure:34} {target:24} {verdict}{short}")


def print_breakdown(plants):
    cells = collections.defaultdict(list)
    for plant in plants:
        for column in plant["columns"]:
            cells[plant["kind"], plant["variant"], column].append(plant)
    order = "threaded", "asyncio", "fork", "spawn", "debian", "3.10", "3.15", "frameworks"
    columns = [name for name in (*order, "as a user") if any(key[2] == name for key in cells)]
    print(f"\n{'right/planted':42}", *(f"{name:>10}" for name in columns))
    for kind, variant in sorted({key[:2] for key in cells}):
        tallies = (tally(cells[kind, variant, column]) for column in columns)
        print(f"{kind + ', ' + variant:42}", *(f"{each:>10}" for each in tallies))


def print_miss(plant):
    cause = plant["cause"]
    said = "no late frame has it"
    if cause:
        said = f"frame {plant['frame']}: {cause['kind']} {cause['culprit']}"
        said += f", function {cause.get('function')}, thread {cause.get('thread')}"
    what = f"{plant['kind']}, {plant['variant']}, +{plant['delay_ns'] / 1e6:.0f} ms"
    print(f"{plant['recording']}: {what}, {json.dumps(plant['answer'])}; {said}")


def main(folder, wanted, *options):
    truths = sorted(pathlib.Path(folder).glob("*/truth.jsonl"))
    plants = [plant for truth in truths for plant in verdicts(truth.parent)]
    print_targets(plants, int(wanted))
    print_breakdown(plants)
    if "--misses" in options:
        print()
        for plant in plants:
            if not plant["right"]:
                print_miss(plant)


if __name__ == "__main__":
    main(*sys.argv[1:])
