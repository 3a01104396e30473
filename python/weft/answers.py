"""What the analyses return, and how a notebook shows it."""

import html
import json
from collections.abc import Callable
from typing import Any

# Without allow-same-origin, the page's script can reach neither the notebook nor its kernel.
_FRAME = (
    '<iframe title="Weft report" sandbox="allow-scripts" srcdoc="{}"'
    ' style="width: 100%; height: 720px; border: 0"></iframe>'
)
# The page's links to its own sections would otherwise lead to the notebook's address.
_OWN_ADDRESS = '<base href="about:srcdoc">'


class Report:
    """The page that `weft convert` writes. A notebook shows it, and `html` is the whole file."""

    def __init__(self, html: str) -> None:
        self.html = html

    def __repr__(self) -> str:
        return f"<weft.Report of {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        return _FRAME.format(html.escape(self.html + _OWN_ADDRESS))


class Answer(dict[str, Any]):
    """What a command prints with --json, as a dict. It prints as the command's text.

    One that a notebook shows as a report keeps its traces in memory; `dict(answer)` does not.
    """

    def __init__(
        self, figures: dict[str, Any], text: str, make_report: Callable[[], Report] | None = None
    ) -> None:
        super().__init__(figures)
        self._text = text
        self._make_report = make_report

    def __repr__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[object, ...]:
        """The traces stay behind, so that a worker process can return it."""
        return Answer, (dict(self), self._text)

    def _repr_html_(self) -> str | None:
        return self._make_report()._repr_html_() if self._make_report else None


def to_answer(printed: tuple[str, str], make_report: Callable[[], Report] | None = None) -> Answer:
    """From what the command would print with --json, and without."""
    figures, text = printed
    # Python runs other threads and handles Ctrl-C only in Python code, such as this hook.
    parsed = json.loads(figures, object_hook=lambda item: item)
    return Answer(parsed, text.removesuffix("\n"), make_report)
