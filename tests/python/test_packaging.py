"""Installing the package with pip, offline. Only heavy tests compile anything."""

import base64
import csv
import hashlib
import platform
import zipfile

import pytest
from support import BUILD, DEBIAN_PYTHON, SOURCE, Shell, find_python

PIP = f"{DEBIAN_PYTHON} -m pip --quiet --isolated --no-cache-dir --disable-pip-version-check"
BUILT = f"--config-settings built={BUILD}"
ALONE = "PATH=/usr/bin:/bin"
APP = """
    import contextlib, sys, weft

    with weft.start("trace.weft") if "start" in sys.argv else contextlib.nullcontext():
        with weft.Stream("camera").frame(7), weft.scope("work"):
            pass
    print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libweft.so" in line})
"""
WORK = "select name, number from slice join frame on frame.id = frame_id where category = 'app'"


def install(shell, what):
    shell.write("app.py", APP)
    shell.output_of(
        f"""{DEBIAN_PYTHON} -m venv --without-pip venv
        {PIP} --python venv/bin/python install --no-index {what}""",
        timeout=1700,
    )
    return next(shell.folder.glob("venv/lib/*/site-packages"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By pip, from a git URL. The repository has what pip reads when it need not compile."""
    folder = tmp_path_factory.mktemp("wheel")
    Shell(folder, str(folder)).output_of(f"""
        git init -q clone
        cp -r {SOURCE}/{{CMakeLists.txt,packaging,pyproject.toml}} clone
        git -C clone add -A
        git -C clone -c user.name=test -c user.email=test@localhost commit -qm sources
        {PIP} wheel --no-index {BUILT} git+file://{folder}/clone""")
    return str(next(folder.glob("*.whl")))


def test_the_wheel_is_whole(shell, wheel):
    release = shell.output_of("weft --version").replace(" ", "-")
    assert wheel.endswith(f"/{release}-cp310-abi3-linux_{platform.machine()}.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    *rows, _ = csv.reader(files.pop(f"{release}.dist-info/RECORD").decode().splitlines())
    assert {name: (digest + "=", int(size)) for name, digest, size in rows} == {
        name: ("sha256=" + base64.urlsafe_b64encode(hashlib.sha256(it).digest()).decode(), len(it))
        for name, it in files.items()
    }
    assert {name.split("/")[0] for name in files} == {"weft", f"{release}.dist-info"}
    assert {"weft/py.typed", "weft/_record.pyi"} <= set(files)
    for notice in "LICENSE", "NOTICE", "libc6", "uplot":
        assert files[f"{release}.dist-info/licenses/{notice}"]


def test_one_wheel_works_by_itself_and_under_weft_record(shell, wheel):
    packages = install(shell, wheel)
    for command in (
        f"{ALONE} venv/bin/python app.py start",
        f"{ALONE} PYTHONPATH={packages} WEFT_OUTPUT=trace.weft {find_python('3.10')} app.py",
        f"{ALONE} PYTHONPATH={packages} {find_python('3.15')} app.py start",
    ):
        outcome = shell.run(f"rm -f trace.weft; {command}")
        assert outcome.stdout == f"{packages}/weft/lib/libweft.so.0\n"
        assert "wrote " in outcome.stderr  # so it found its agent
        assert shell.query(WORK) == [("work", "7")]

    summary = "import weft; print(weft.load('trace.weft').summary())"
    assert shell.output_of(f'{ALONE} venv/bin/python -c "{summary}"').startswith("camera: 1 frame")

    # The adapter has loaded its libweft first, and the package uses that.
    loaded = shell.output_of("weft record -- venv/bin/python app.py").split()
    assert [path.startswith(str(BUILD.resolve())) for path in loaded] == [True]
    assert shell.query(WORK) == [("work", "7")]


@pytest.mark.heavy
def test_dev_package_makes_the_same_wheel(shell, wheel):
    backend = SOURCE / "packaging/python/weft_backend.py"
    shell.output_of(f"cmp {wheel} $({DEBIAN_PYTHON} -B {backend} {BUILD} .)")


@pytest.mark.heavy
def test_pip_installs_from_a_source_archive(shell):
    archive = shell.output_of(f"""PYTHONPATH={SOURCE}/packaging/python {DEBIAN_PYTHON} -B -c '
import weft_backend; print(weft_backend.build_sdist("."))'""")
    install(shell, f"{BUILT} ./{archive}")
    shell.output_of("venv/bin/python app.py")


@pytest.mark.heavy
def test_pip_says_what_it_lacks(shell):
    outcome = shell.run(f"PATH=/nowhere {PIP} wheel --no-index --no-build-isolation {SOURCE}")
    assert outcome.returncode != 0
    assert "weft: the package needs CMake to build; apt install cmake" in outcome.stderr


def install_without(shell, settings):
    shell.environment["CMAKE_TOOLCHAIN_FILE"] = str(shell.write("lacks.cmake", settings))
    install(shell, str(SOURCE))


@pytest.mark.heavy
def test_a_compiler_is_enough_for_the_recording_half(shell):
    install_without(
        shell, "set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)\nset(CMAKE_FIND_ROOT_PATH /nowhere)"
    )
    shell.output_of("weft record -- venv/bin/python app.py")
    assert shell.query(WORK) == [("work", "7")]
    shell.output_of(f"rm trace.weft; {ALONE} WEFT_OUTPUT=trace.weft venv/bin/python app.py")
    assert shell.query(WORK) == [("work", "7")]
    shell.output_of("venv/bin/python -m pydoc weft")
    complaint = shell.run("venv/bin/python -c 'import weft; weft.load(\"trace.weft\")'").stderr
    assert "weft.Error: this installation can record, but not analyse" in complaint
    assert "CLI11" in complaint and "tools/packages.txt" in complaint


@pytest.mark.heavy
def test_all_but_the_report_builds_without_node(shell):
    unoptimised = "set(CMAKE_CXX_FLAGS_RELEASE -O0 CACHE STRING quick)"
    install_without(shell, f"set(NPM /bin/false)\n{unoptimised}")
    shell.output_of(f"{ALONE} venv/bin/python app.py start")
    outcome = shell.run("""venv/bin/python -c '
import weft; trace = weft.load("trace.weft"); print(trace.summary()); trace.report()'""")
    assert "camera: 1 frame" in outcome.stdout
    assert "weft.Error: this build has no HTML report" in outcome.stderr
