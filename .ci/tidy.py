#!/usr/bin/env python3
"""Usage: .ci/tidy.py [FILE...]  Runs clang-tidy on those source files, or on all of them, as built in build/.

Most of clang-tidy's time goes into system headers, so files of one target whose private names differ are checked
together, as one translation unit. If such a group fails, its files are checked one by one, and that is the verdict.
A file that passed is not checked again until it, a header that it includes, or the configuration changes.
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
GROUP_SIZE = 12

UNKNOWN_TO_CLANG = re.compile(r"-fvect-cost-model=|-Wno-maybe-uninitialized")
# The name that a line declares at namespace scope, roughly: a miss costs only time.
DECLARED = re.compile(
    r"^(?:struct|class|enum class|namespace|#define) (\w+)|^\w[^=(\n]*?[ *&](\w+)(?: =|[({])", re.MULTILINE
)


@dataclass
class Source:
    path: Path
    flags: tuple[str, ...]
    stamp: Path
    names: set[str]


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, check=True, capture_output=True, text=True).stdout


def sources() -> list[Source]:
    """One for each file. For the SIMD loops that is the last build, with the widest instruction set."""
    entries = {entry["file"]: entry for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    blocks = (block.splitlines() for block in output_of("ninja", "-t", "deps").strip().split("\n\n"))
    includes = {lines[0].split(": ")[0]: [line.strip() for line in lines[1:]] for lines in blocks}
    configuration = output_of(TIDY, "--version").encode() + digest(ROOT / ".clang-tidy")
    found = []
    for file, entry in entries.items():
        if not file.startswith("../"):
            continue
        words = shlex.split(entry["command"])
        words = words[next(i for i, word in enumerate(words) if word.startswith("-")) : words.index("-MD")]
        path = (BUILD / file).resolve()
        # A file that has not been built has no list of includes, and is never remembered.
        parts = [digest(BUILD / name) for name in includes.get(entry["output"], [])] or [os.urandom(32)]
        key = hashlib.sha256(b"".join([configuration, digest(path), *parts])).hexdigest()
        names = {"".join(groups) for groups in DECLARED.findall(path.read_text())} - {"reel", "int64_t"}
        found.append(
            Source(path, tuple(w for w in words if not UNKNOWN_TO_CLANG.match(w)), CACHE / key, names)
        )
    return found


def grouped(unchecked: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in unchecked:
        for group in groups:
            if len(group) < GROUP_SIZE and all(
                s.flags == source.flags and not s.names & source.names for s in group
            ):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted(groups, key=len, reverse=True)


def check(group: list[Source]) -> bool:
    unit = group[0].path
    if len(group) > 1:
        unit = BUILD / "tidy" / f"{group[0].stamp.name}.cpp"
        unit.write_text(
            "".join(f'#include "{s.path}"  // NOLINT(bugprone-suspicious-include)\n' for s in group)
        )
    # Without the last flag, clang 19 cannot parse xtensor 0.24.
    command = [TIDY, "--quiet", str(unit), "--", *group[0].flags, "-w", "-fno-relaxed-template-template-args"]
    result = subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        for source in group:
            source.stamp.touch()
        return True
    if len(group) == 1:
        print(f"{result.stdout}clang-tidy failed on {unit.relative_to(ROOT)}", flush=True)
        return False
    # The files that the messages name go alone, and the others stay together.
    named = [source for source in group if f"{source.path}:" in result.stdout] or group
    rest = [source for source in group if source not in named]
    verdicts = [check(part) for part in [*([source] for source in named), rest] if part]
    return all(verdicts)


def main() -> int:
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    for folder in (CACHE, BUILD / "tidy"):
        folder.mkdir(parents=True, exist_ok=True)
    unchecked = [s for s in sources() if (not wanted or s.path in wanted) and not s.stamp.exists()]
    groups = grouped(unchecked)
    print(f"clang-tidy: {len(unchecked)} files in {len(groups)} groups", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        return 0 if all(list(pool.map(check, groups))) else 1


if __name__ == "__main__":
    sys.exit(main())
