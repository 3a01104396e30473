"""Python's arguments as the words of a command line, whose parsers then judge them."""

import numbers
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias, TypedDict

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Time: TypeAlias = str | float | timedelta
"""Such as "33ms". A number is in seconds."""
Settings: TypeAlias = str | Iterable[str] | Mapping[Any, str | float]
"""One "NAME=VALUE", several, or a dict."""
Alignments: TypeAlias = Time | Iterable[str] | Mapping[Any, Time]
"""As Settings, where a value may also be a time."""
Parameters: TypeAlias = Iterable[object] | Mapping[str, object]
Options: TypeAlias = list[tuple[str, Path]]


class FrameChoice(TypedDict, total=False):
    """What a frame is, and which are late: the options of these names."""

    frame: int | None
    per: str | None
    thread: str | int | None
    deadline: Time | None


def text_option(name: str, value: object) -> Options:
    return [] if value is None else [(name, str(value))]


def time_option(name: str, time: Time | None) -> Options:
    return text_option(name, None if time is None else _time_text(time))


def path_options(name: str, paths: Paths) -> Options:
    if isinstance(paths, str | bytes | os.PathLike):
        return [(name, paths)]
    # An open file is iterable, and its lines would be taken for paths.
    if hasattr(paths, "read"):
        raise TypeError("give the file's path, and not an open file")
    return [(name, path) for path in paths]


def setting_options(name: str, settings: Settings) -> Options:
    if isinstance(settings, Mapping):
        settings = [f"{os.fsdecode(key)}={value}" for key, value in settings.items()]
    return path_options(name, settings)


def align_options(align: Alignments) -> Options:
    if isinstance(align, Mapping):
        return setting_options("--align", {path: _time_text(by) for path, by in align.items()})
    if isinstance(align, Iterable):
        return setting_options("--align", align)
    return time_option("--align", align)


def window_options(from_: Time | None, to: Time | None, symbols: Paths) -> Options:
    times = time_option("--from", from_) + time_option("--to", to)
    return times + path_options("--symbols", symbols)


def frame_options(
    frame: int | None = None,
    per: str | None = None,
    thread: str | int | None = None,
    deadline: Time | None = None,
    **unknown: object,
) -> Options:
    if unknown:
        known = ", ".join(FrameChoice.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; those for frames are {known}")
    return [
        *text_option("--frame", frame),
        *text_option("--per", per),
        *text_option("--thread", thread),
        *time_option("--deadline", deadline),
    ]


def sql_values(parameters: Parameters) -> list[tuple[str | None, object]]:
    """Each value with its name, if they have names."""
    if isinstance(parameters, Mapping):
        return [(name, _plain_value(value)) for name, value in parameters.items()]
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Iterable):
        raise TypeError(f"SQL parameters come in a list or a dict, as in [{parameters!r}]")
    return [(None, _plain_value(value)) for value in parameters]


def _time_text(time: Time) -> str:
    if isinstance(time, timedelta):
        time = time.total_seconds()
    return time if isinstance(time, str) else f"{time}s"


def _plain_value(value: object) -> object:
    """A cell of a DataFrame is one of NumPy's scalars, or pandas.NA."""
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    if isinstance(value, getattr(sys.modules.get("numpy"), "bool_", bool)):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else value
