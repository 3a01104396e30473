"""Makes a wheel of what CMake installs as the component `python`."""

import base64
import hashlib
import re
import shutil
import stat
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from weft_build import SOURCE

VERSION = re.findall(r"project\(weft VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[0]
RELEASE = f"weft-{VERSION}"
# Not manylinux: the analysing half needs a glibc as new as the one that it was built with.
TAG = "cp310-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())


def metadata() -> str:
    return Path(__file__).with_name("METADATA.in").read_text().format(version=VERSION)


def write_metadata(parent: Path) -> Path:
    folder = parent / f"{RELEASE}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(metadata())
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: weft_backend\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    return folder


def pack(build: Path, output: Path, left_out: str = "") -> Path:
    """`left_out` is why the build lacks the analysing half, for weft.load to tell."""
    wheel = output / f"{RELEASE}-{TAG}.whl"
    with tempfile.TemporaryDirectory(prefix="weft-wheel-") as name:
        stage = Path(name)
        install = ["cmake", "--install", str(build), "--component", "python", "--strip"]
        failed = subprocess.call([*install, "--prefix", name], stdout=subprocess.DEVNULL)
        if failed or not (stage / "weft").exists():
            raise SystemExit(f"weft: {build} has no Python package; build its target weft_package")
        if left_out:
            (stage / "weft/left_out.txt").write_text(left_out + "\n", encoding="utf-8")
        information = write_metadata(stage)
        shutil.move(stage / "licenses", information)
        _write_archive(stage, information, wheel)
    return wheel


def _write_archive(stage: Path, information: Path, wheel: Path) -> None:
    """The same files give the same bytes. The metadata comes last, as the format advises."""
    files = sorted(filter(Path.is_file, stage.rglob("*")))
    files.sort(key=lambda path: path.is_relative_to(information))
    record = ""
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, content: bytes, mode: int) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)

        for path in files:
            name, content = str(path.relative_to(stage)), path.read_bytes()
            add(name, content, 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record += f"{name},sha256={digest.decode()},{len(content)}\n"
        record_name = f"{information.name}/RECORD"
        add(record_name, f"{record}{record_name},,\n".encode(), 0o644)
