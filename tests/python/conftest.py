import os
import shutil
import tempfile

import pytest
from support import BUILD, Shell, find_python

HEAVY_VERSIONS = [pytest.param(name, marks=pytest.mark.heavy) for name in ("3.12", "3.13", "3.14")]


def pytest_sessionfinish(session, exitstatus):
    """A file may have only heavy tests, or none."""
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK


@pytest.fixture
def shell(tmp_path):
    with tempfile.TemporaryDirectory(prefix="test-of-weft-", dir="/dev/shm") as runtime_folder:
        os.chmod(runtime_folder, 0o1777)
        yield Shell(tmp_path, runtime_folder)


@pytest.fixture
def package_shell(shell):
    """A shell in which `import weft` finds the package of the build tree."""
    shell.environment["PYTHONPATH"] = f"{BUILD}/python"
    return shell


@pytest.fixture
def users_weft(shell):
    """The command, for a user without root."""
    if os.geteuid() != 0:
        return "weft"
    folder = shell.environment["WEFT_RUNTIME_DIR"]
    # Another user may not be able to reach the build or the test's folder.
    home = shell.folder = type(shell.folder)(f"{folder}/home")
    shutil.copytree(BUILD / "lib", home / "lib", ignore=shutil.ignore_patterns("*.a"))
    (home / "bin").mkdir()
    shutil.copy(BUILD / "bin/weft", home / "bin")
    home.chmod(0o777)
    return "setpriv --reuid 65534 --regid 65534 --clear-groups bin/weft"


@pytest.fixture(params=["debian", "3.10", "3.15", *HEAVY_VERSIONS])
def python(request):
    """Each interpreter in turn."""
    return find_python(request.param)


@pytest.fixture
def frameworks_python():
    """It has PyTorch, onnxruntime, pandas and pyarrow. Mark the test as heavy."""
    return find_python("frameworks")


@pytest.fixture
def torch_shell(package_shell, frameworks_python):
    package_shell.environment |= {"PYTHON": frameworks_python, "PYTHONHASHSEED": "0"}
    return package_shell
