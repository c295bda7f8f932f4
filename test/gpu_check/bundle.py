"""A folder that runs the check on another x86-64 Linux machine, which needs only a Vulkan driver and Python."""

import os
import pathlib
import re
import shutil
import subprocess
import tarfile
import tempfile

from programs import Programs

HERE = pathlib.Path(__file__).parent
ARCHIVE = "programs.tar.xz"
PROGRAMS = ["reel-gpu-probe", "reel-bench", "reel-replay", "reel-tests"]
LOADER = "libvulkan.so.1"
# These belong to the system's dynamic linker.
GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so|ld-linux")
# What the tests read, and PyTorch's side of the benchmarks.
FILES = ["test/**/*.safetensors", "test/vk/*.bin", "test/tfjs/cases/**/*", "test/bench/*.py", "docs/*.md"]
LAUNCHER = '#!/bin/sh\nexec "${PYTHON:-python3}" -B "$(dirname "$0")/gpu_check.py" "$@"\n'


def system_libraries(program: pathlib.Path, more: list[str]) -> dict[str, str]:
    """Where the system's dynamic linker finds the program's libraries and `more`, by name, as `ldd` would say."""
    environment = os.environ | {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": " ".join(more)}
    listing = subprocess.run([program], env=environment, capture_output=True, text=True, check=False)
    return dict(re.findall(r"^\s*(\S+) => (/\S+)", listing.stdout, re.MULTILINE))


def libraries_of(programs: list[pathlib.Path]) -> dict[str, str]:
    """Their paths by their names, with the Vulkan loader, which is opened only at run time."""
    found = {name: path for program in programs for name, path in system_libraries(program, [LOADER]).items()}
    if LOADER not in found:
        raise SystemExit(f"gpu-check: this machine has no {LOADER} to put into the bundle")
    return {name: path for name, path in found.items() if not GLIBC.match(name)}


def pack(programs: Programs, folder: pathlib.Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    built = [programs.folder / name for name in PROGRAMS]
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(folder / ARCHIVE, "w:xz", preset=1, dereference=True) as archive,
    ):
        for program in built:
            stripped = pathlib.Path(scratch, program.name)
            subprocess.run(["strip", "-o", stripped, program], check=True)
            archive.add(stripped, f"bin/{program.name}")
        for name, path in libraries_of(built).items():
            archive.add(path, f"lib/{name}")
        for file in sorted(
            {file for pattern in FILES for file in programs.source.glob(pattern) if file.is_file()}
        ):
            archive.add(file, f"source/{file.relative_to(programs.source)}")
        if programs.conformance.exists():
            archive.add(programs.conformance, "conformance")
    for script in HERE.glob("*.py"):
        shutil.copy(script, folder)
    (folder / "gpu-check").write_text(LAUNCHER)
    (folder / "gpu-check").chmod(0o755)
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    print(f"{folder}: {megabytes:.1f} MB. Copy it, and run gpu-check in it.")


def unpack(folder: pathlib.Path) -> Programs:
    with tarfile.open(HERE / ARCHIVE) as archive:
        archive.extractall(folder)
    # The system's own libraries are kept, since its driver may need newer ones than these.
    # Python cannot be asked, since one from conda has libraries that other programs do not find.
    bundled = [library.name for library in (folder / "lib").iterdir()]
    for name in system_libraries(folder / "bin" / PROGRAMS[0], bundled):
        (folder / "lib" / name).unlink(missing_ok=True)
    programs = Programs(folder / "bin", folder / "source", folder / "conformance")
    programs.environment["LD_LIBRARY_PATH"] = ":".join(
        filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(folder / "lib")])
    )
    return programs
