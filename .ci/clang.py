#!/usr/bin/env python3
"""Usage: .ci/clang.py tidy|syntax [FILE...]  Checks those source files, or all of them, as built in build/.

tidy    runs clang-tidy on the groups in which the files are compiled.
syntax  has clang parse each file on its own, with warnings as errors, so that none leans on its group's includes.

A group that passed is not checked again until one of its files, a header that it includes, or the configuration changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "reel-clang"
TIDY = "clang-tidy-22"
CLANG = "clang++-19"

UNKNOWN_TO_CLANG = re.compile(r"-fvect-cost-model=|-Wno-maybe-uninitialized|-f(no-)?gnu-unique")
# In libstdc++ 12, std::stable_sort calls a deprecated function.
FOR_CLANG = ["-Wno-deprecated-declarations"]
# Without these, clang 19 cannot parse xtensor 0.24.
FOR_XTENSOR = ["-fno-relaxed-template-template-args", "-Wno-deprecated"]


@dataclass
class Unit:
    path: Path
    sources: frozenset[Path]
    flags: list[str]
    key: str | None


@functools.cache
def digest(path: Path) -> bytes:
    """Ninja remembers a deleted header until the unit that used it is built again."""
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").digest()


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, check=True, capture_output=True, text=True).stdout


def units() -> list[Unit]:
    """Sources that are built several times count once. For the SIMD loops that is the widest instruction set."""
    blocks = (block.splitlines() for block in output_of("ninja", "-t", "deps").strip().split("\n\n"))
    includes = {lines[0].split(": ")[0]: [line.strip() for line in lines[1:]] for lines in blocks}
    configuration = output_of(TIDY, "--version").encode() + digest(ROOT / ".clang-tidy")
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        path = (BUILD / entry["file"]).resolve()
        grouped = re.findall(r"^#include<(.*)>$", path.read_text(), re.MULTILINE) if path.exists() else []
        files = [(BUILD / name).resolve() for name in grouped] or [path]
        sources = frozenset(file for file in files if not file.is_relative_to(BUILD))
        words = shlex.split(entry["command"])
        words = words[next(i for i, word in enumerate(words) if word.startswith("-")) : words.index("-MD")]
        # A unit that has not been built has no list of includes, and is never remembered.
        used = {(BUILD / name).resolve() for name in includes.get(entry["output"], [])}
        parts = sorted(digest(file) for file in (used - {path}) | sources) if used else [os.urandom(32)]
        key = hashlib.sha256(b"".join([configuration, *parts])).hexdigest()
        if sources and path.suffix == ".cpp":
            flags = [word for word in words if not UNKNOWN_TO_CLANG.match(word)]
            found[sources] = Unit(path, sources, flags + FOR_CLANG, key)
    return sorted(found.values(), key=lambda unit: len(unit.sources), reverse=True)


def windows_units() -> list[Unit]:
    """The build has none of the files for Windows. They are few, so they are always checked, with MinGW's headers."""
    headers = Path("/usr/lib/gcc/x86_64-w64-mingw32/12-posix/include/c++")
    flags = ["--target=x86_64-w64-mingw32", "-std=c++20", "-DNOMINMAX", "-Wall", "-Wextra", "-nostdinc++"]
    flags += [f"-isystem{headers}", f"-isystem{headers}/x86_64-w64-mingw32", *FOR_CLANG]
    flags += [f"-I{folder}" for folder in ROOT.glob("*/include")]
    files = (ROOT / name for name in output_of("git", "-C", str(ROOT), "ls-files", "*windows.cpp").split())
    return [Unit(file, frozenset([file]), flags, None) for file in files]


def tidy(unit: Unit) -> list[list[str]]:
    return [[TIDY, "--quiet", str(unit.path), "--", *unit.flags, "-w"]]


def syntax(unit: Unit) -> list[list[str]]:
    flags = [*unit.flags, *FOR_XTENSOR, "-Werror", "-fsyntax-only"]
    return [[CLANG, *flags, str(file)] for file in sorted(unit.sources)]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    checks = {"tidy": tidy, "syntax": syntax}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    name, *files = sys.argv[1:]
    wanted = {Path(file).resolve() for file in files}
    stamps = CACHE / name
    stamps.mkdir(parents=True, exist_ok=True)

    def check(unit: Unit) -> bool:
        passed = sum(not passes(command) for command in checks[name](unit)) == 0
        if passed and unit.key:
            (stamps / unit.key).touch()
        return passed

    chosen = (unit for unit in units() + windows_units() if not wanted or unit.sources & wanted)
    unchecked = [unit for unit in chosen if not (unit.key and (stamps / unit.key).exists())]
    print(
        f"{name}: {sum(len(unit.sources) for unit in unchecked)} files in {len(unchecked)} groups", flush=True
    )
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        return 0 if all(list(pool.map(check, unchecked))) else 1


if __name__ == "__main__":
    sys.exit(main())
