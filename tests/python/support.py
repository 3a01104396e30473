"""Using Weft as its users do: from a shell, in a folder of the test's own."""

import csv
import json
import os
import shlex
import subprocess
import textwrap
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BINARY_DIR", SOURCE / "build/dev"))
PYTHONS = Path(os.environ.get("WEFT_PYTHONS_DIR", Path.home() / ".cache/weft-tools"))
SANITIZER_RUNTIME = os.environ.get("WEFT_SANITIZER_RUNTIME", "")
DEBIAN_PYTHON = "/usr/bin/python3"


def require(condition, reason):
    """Skips on a user's machine that lacks something optional. In CI, that is a failure."""
    if not condition:
        (pytest.fail if "CI" in os.environ else pytest.skip)(reason)


def require_root():
    require(os.geteuid() == 0, "it needs root")


def find_python(name):
    """Debian's interpreter, or one of those that ./dev gets from conda-forge."""
    path = Path(DEBIAN_PYTHON) if name == "debian" else PYTHONS / f"python-{name}/bin/python"
    require(path.exists(), f"{path} is missing; ./dev gets it from conda-forge")
    return str(path)


class Shell:
    def __init__(self, folder, runtime_folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{BUILD}/bin:{BUILD}/tests:{os.environ['PATH']}",
            "WEFT_OPTIONS": "--sources none",
            "WEFT_RUNTIME_DIR": runtime_folder,
        }
        if SANITIZER_RUNTIME:
            self.environment |= {"LD_PRELOAD": SANITIZER_RUNTIME, "ASAN_OPTIONS": "detect_leaks=0"}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def run(self, script, timeout=240):
        """Runs bash. It records nothing of the machine, unless it unsets WEFT_OPTIONS."""
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    def output_of(self, script, timeout=240):
        """The same, for a script that must succeed. Returns its stdout, less the last newline."""
        outcome = self.run(script, timeout)
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr
        return outcome.stdout.removesuffix("\n")

    def query(self, sql, trace="trace.weft"):
        """The rows, as tuples of text."""
        text = self.output_of(f"weft query {trace} --csv -e {shlex.quote(sql)}")
        return [tuple(row) for row in csv.reader(text.splitlines(keepends=True))][1:]

    def explain(self, arguments="trace.weft"):
        return json.loads(self.output_of(f"weft explain --json {arguments}"))
