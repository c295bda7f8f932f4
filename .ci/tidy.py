#!/usr/bin/env python3
"""Usage: .ci/tidy.py [FILE...]  Runs clang-tidy on those source files, or on all of them, as built in build/.

Files are checked in the groups in which they are compiled. A group that passed is not checked again until one of its
files, a header that it includes, or the configuration changes.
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
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "reel-tidy"
TIDY = "clang-tidy-19"

UNKNOWN_TO_CLANG = re.compile(r"-fvect-cost-model=|-Wno-maybe-uninitialized|-f(no-)?gnu-unique")


@dataclass
class Unit:
    path: Path
    sources: frozenset[Path]
    flags: list[str]
    stamp: Path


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
        if sources:
            found[sources] = Unit(
                path, sources, [w for w in words if not UNKNOWN_TO_CLANG.match(w)], CACHE / key
            )
    return sorted(found.values(), key=lambda unit: len(unit.sources), reverse=True)


def check(unit: Unit) -> bool:
    # Without the last flag, clang 19 cannot parse xtensor 0.24.
    command = [
        TIDY,
        "--quiet",
        str(unit.path),
        "--",
        *unit.flags,
        "-w",
        "-fno-relaxed-template-template-args",
    ]
    result = subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        unit.stamp.touch()
    else:
        print(f"{result.stdout}clang-tidy failed on {unit.path.relative_to(ROOT)}", flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    CACHE.mkdir(parents=True, exist_ok=True)
    unchecked = [
        unit for unit in units() if (not wanted or unit.sources & wanted) and not unit.stamp.exists()
    ]
    print(
        f"clang-tidy: {sum(len(unit.sources) for unit in unchecked)} files in {len(unchecked)} groups",
        flush=True,
    )
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        return 0 if all(list(pool.map(check, unchecked))) else 1


if __name__ == "__main__":
    sys.exit(main())
