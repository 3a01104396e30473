"""Builds as much of the package as this machine has the tools and libraries for."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]

# What each attempt gives, and the option by which it asks for less than the one before.
_ATTEMPTS = [
    ("everything", "-DWEFT_BUILD_PYTHON=ON"),
    ("all but the HTML report", "-DWEFT_BUILD_REPORT=OFF"),
    ("the recording half", "-DWEFT_BOARD_ONLY=ON"),
    ("the recording half, without weft-agent", "-DWEFT_BUILD_TOOLS=OFF"),
]
_LAST_WITH_ANALYSIS = 1
_BYTES_OF_A_COMPILER = 1_500_000_000


def build_most(folder: Path) -> str:
    """Returns why the analysing half is left out, or nothing if it is not."""
    _check_machine()
    configure = ["cmake", "-S", str(SOURCE), "-B", str(folder), "--log-level=WARNING"]
    configure += ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_UNITY_BUILD=ON"]
    configure += [f"-DPYTHON_INCLUDE_DIR={sysconfig.get_path('include')}"]
    configure += ["-GNinja"] if shutil.which("ninja") else []
    build = ["cmake", "--build", str(folder), "--target", "weft_package", "--parallel", _jobs()]
    failures: list[str] = []
    for gives, option in _ATTEMPTS:
        print(f"weft: building {gives}", flush=True)
        configure.append(option)
        failure = _failure_of(configure) or _failure_of(build)
        if not failure:
            return "".join(failures[_LAST_WITH_ANALYSIS:][:1])
        failures.append(failure)
    raise SystemExit(f"weft: the package cannot be built: {failures[-1]}")


def _check_machine() -> None:
    if sys.platform != "linux" or sys.implementation.name != "cpython":
        raise SystemExit("weft: the package needs CPython on Linux")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise SystemExit(
            "weft: the package needs the stable ABI, which Python lacks without the GIL"
        )
    if not shutil.which("cmake"):
        raise SystemExit(
            "weft: the package needs CMake to build; apt install cmake g++ ninja-build"
        )
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise SystemExit("weft: the package needs Python.h to build; apt install python3-dev")


def _jobs() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    most = min(len(os.sched_getaffinity(0)), memory // _BYTES_OF_A_COMPILER)
    return os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(max(most, 1))


def _failure_of(command: list[str]) -> str:
    """Shows the command's output. If it fails, returns its first error as one line."""
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if process.returncode == 0:
        return ""
    pattern = r"CMake Error.*\n((?:  .*\n)+)|(.*(?:error:|cannot find).*)"
    found = re.search(pattern, "".join(lines))
    return " ".join((found[1] or found[2]).split()) if found else "cmake failed"
