"""What pip calls to build the package: the hooks of PEP 517.

`--config-settings built=FOLDER` takes what a CMake build folder has, and compiles nothing.
As a program, `weft_backend.py FOLDER OUTPUT` does the same without pip.
"""

from __future__ import annotations  # an old Python must get as far as being told so

import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import weft_build
import weft_wheel


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, str] | None = None
) -> str:
    return weft_wheel.write_metadata(Path(metadata_directory)).name


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if built := (config_settings or {}).get("built"):
        return weft_wheel.pack(Path(built), Path(wheel_directory)).name
    with tempfile.TemporaryDirectory(prefix="weft-build-") as folder:
        left_out = weft_build.build_most(Path(folder))
        return weft_wheel.pack(Path(folder), Path(wheel_directory), left_out).name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    """The files that git tracks."""
    source = weft_build.SOURCE
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=source, text=True)
    path = Path(sdist_directory, f"{weft_wheel.RELEASE}.tar.gz")
    metadata = weft_wheel.metadata().encode()
    with tarfile.open(path, "w:gz") as archive:
        for name in names.split("\0")[:-1]:
            archive.add(source / name, f"{weft_wheel.RELEASE}/{name}")
        entry = tarfile.TarInfo(f"{weft_wheel.RELEASE}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return path.name


if __name__ == "__main__":
    print(weft_wheel.pack(Path(sys.argv[1]), Path(sys.argv[2])))
