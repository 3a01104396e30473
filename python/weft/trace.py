"""Loading traces, and asking them what the command line can."""

from typing import TYPE_CHECKING, NoReturn

from weft import _analysis
from weft.answers import Answer, Report, to_answer
from weft.arguments import (
    Alignments,
    Parameters,
    Path,
    Paths,
    Settings,
    Time,
    align_options,
    frame_options,
    path_options,
    setting_options,
    sql_values,
    text_option,
    time_option,
    window_options,
)
from weft.tables import ArrowStream, require, to_data_frame

if TYPE_CHECKING:
    import pandas
    import pyarrow  # type: ignore[import-not-found, import-untyped, unused-ignore]
    from typing_extensions import Unpack

    from weft.arguments import FrameChoice

__all__ = ["Answer", "ArrowStream", "Report", "Trace", "diff", "load"]


class Trace:
    """What `weft.load` returns. A notebook shows its report.

    The methods that take `**frames` take `frame`, `per`, `thread` and `deadline`, which are the
    options of `weft explain`.
    """

    def __init__(self, loaded: "_analysis.LoadedTrace") -> None:
        self._loaded = loaded

    def query(
        self, sql: str, parameters: Parameters = (), **frames: "Unpack[FrameChoice]"
    ) -> "pandas.DataFrame":
        """Runs SQL, and returns the last result. Integers are Int64, so NULL leaves them exact.

        `parameters` is a list for each `?`, or a dict for each `:name`.
        """
        require("pandas", "query")
        result = _analysis.query(self._loaded, sql, sql_values(parameters), frame_options(**frames))
        return to_data_frame(result)

    def query_arrow(
        self, sql: str, parameters: Parameters = (), **frames: "Unpack[FrameChoice]"
    ) -> "pyarrow.Table":
        """As `query`, for pyarrow."""
        return require("pyarrow", "query_arrow").table(self.query_stream(sql, parameters, **frames))

    def query_stream(
        self, sql: str, parameters: Parameters = (), **frames: "Unpack[FrameChoice]"
    ) -> ArrowStream:
        """As `query`, for any library that reads Arrow. It needs no other package."""
        result = _analysis.query(self._loaded, sql, sql_values(parameters), frame_options(**frames))
        return ArrowStream(result)

    def summary(self) -> Answer:
        """`weft summary`: frame times, the costliest work, engine use and losses."""
        return to_answer(_analysis.summary(self._loaded))

    def explain(
        self, *, what_if: Settings = (), throughput: bool = False, **frames: "Unpack[FrameChoice]"
    ) -> Answer:
        """`weft explain`: why frames were late, or what limits their rate.

        `what_if` is like `{"preprocess": 0.5}`. A notebook shows the report; with `what_if` or
        `throughput`, which the report lacks, it shows the text.
        """
        more = setting_options("--what-if", what_if)
        if throughput:
            more.append(("--throughput", ""))
        printed = _analysis.explain(self._loaded, frame_options(**frames) + more)
        return to_answer(printed, None if more else lambda: self.report(**frames))

    def report(
        self,
        *,
        threshold: Time | None = None,
        report_size: str | int | None = None,
        **frames: "Unpack[FrameChoice]",
    ) -> Report:
        """`weft convert -o trace.html`."""
        options = time_option("--threshold", threshold) + text_option("--report-size", report_size)
        return Report(_analysis.report_page(self._loaded, frame_options(**frames) + options))

    def __repr__(self) -> str:
        return f"<weft.Trace {_analysis.title(self._loaded)!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a weft.Trace cannot be pickled or copied; pass its path, and load that")

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def load(
    *paths: Paths,
    from_: Time | None = None,
    to: Time | None = None,
    symbols: Paths = (),
    align: Alignments = (),
) -> Trace:
    """Reads recordings, or other tracers' files or folders, onto one timeline.

    The keywords are the options --from, --to, --symbols and --align.
    """
    options = [option for some in paths for option in path_options("TRACE", some)]
    options += window_options(from_, to, symbols) + align_options(align)
    return Trace(_analysis.load(options))


def diff(
    old: Trace | Path,
    new: Trace | Path,
    *,
    fail_over: str | None = None,
    from_: Time | None = None,
    to: Time | None = None,
    symbols: Paths = (),
) -> Answer:
    """`weft diff`: what changed between two runs. A notebook shows them side by side.

    `fail_over` is like "5%", and its outcome is in the answer. The other keywords are for paths.
    """
    comparison, printed = _analysis.compare(
        old._loaded if isinstance(old, Trace) else old,
        new._loaded if isinstance(new, Trace) else new,
        window_options(from_, to, symbols) + text_option("--fail-over", fail_over),
    )
    return to_answer(printed, lambda: Report(_analysis.comparison_page(comparison)))
