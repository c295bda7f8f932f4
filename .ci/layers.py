#!/usr/bin/env python3
"""Usage: .ci/layers.py  Checks the shape of the tracked tree, as docs/architecture.md describes it.

It prints a line for each entry that does not belong at the top, each include that a folder may not have, each heavy
header that <reel/reel.hpp> reaches, each extension of a compiler in an installed header, and each source that nothing
builds or includes.
"""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

CORE = {"engine", "ops", "ops/cpu", "grads", "vk", "nn"}
LIBRARIES = CORE | {"reel", "io", "capi", "nn/mpi"}
# The folders whose public headers each may include. test/ may include anything, and subprojects/ is not ours.
MAY_INCLUDE: dict[str, set[str]] = {
    "engine": set(),
    "ops": {"engine"},
    "ops/cpu": {"engine", "ops"},
    "grads": {"engine", "ops"},
    "spirv": {"ops"},  # The tables of formulas, which are valid GLSL.
    "vk": {"engine", "ops"},
    "nn": {"engine", "ops", "grads"},
    "nn/mpi": CORE | {"reel"},
    "io": {"engine", "ops", "grads", "nn"},
    "reel": CORE,
    "capi": CORE | {"reel", "io"},
    "examples": LIBRARIES,
    "docs": LIBRARIES,
}
BUILD_FILES = {"meson.build", "meson_options.txt", "CMakeLists.txt"}
AT_THE_TOP = {*MAY_INCLUDE, *BUILD_FILES, "test", "subprojects", "README.md", "dev"}
AS_A_USER = {"examples", "docs"}

PORTABILITY = "engine/include/reel/detail/portability.hpp"
EXTENSION = re.compile(
    r"__builtin|__attribute|__restrict|__int128|__asm|\basm\b|gnu::|clang::|#\s*pragma (?!once)"
)

# Where the headers that are neither ours nor the C++ library's may be included. Any other is the operating system's.
THIRD_PARTY = {
    r"xsimd/": ("ops/cpu/simd/",),
    r"xtensor/": ("ops/cpu/",),
    r"Eigen/": ("ops/cpu/linalg/", "ops/cpu/include/"),
    r"vulkan/": ("vk/", "examples/"),
    r"fast_float/": ("io/text.cpp",),
    r"nlohmann/|protozero/|zip\.h|iconv\.h|zlib\.h|png\.h|jpeglib\.h|jerror\.h": ("io/",),
    r"mpi\.h": ("nn/mpi/",),
    r"CLI/": ("examples/",),
    r"std\w+\.h": ("capi/include/", "examples/"),
    r"sanitizer/": ("engine/",),
    r"\w*intrin\.h|arm_neon\.h": (PORTABILITY, "ops/cpu/simd/"),
}
OPERATING_SYSTEM = ("engine/platform/", "io/system/")

UMBRELLA = "reel/include/reel/reel.hpp"
GENERATED = {"shaders.hpp": {"vk"}, "families.hpp": {"ops/cpu", "grads", "vk"}}
FAMILY_TABLE = "ops/families/meson.build"
FOLDER_OF_PART = {
    "op": "ops",
    "cpu": "ops/cpu",
    "simd": "ops/cpu/simd",
    "grad": "grads/rules",
    "vk": "vk/kernels",
    "test": "test/ops",
    "compat": "test/compat/later",
}
SOURCE = re.compile(r".*\.(cpp|hpp|c|h|def|comp|glsl)")
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)


def folder_of(file: str) -> str:
    return max((f for f in MAY_INCLUDE if file.startswith(f + "/")), key=len, default=file.split("/")[0])


class Tree:
    def __init__(self) -> None:
        self.files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
        ours = (file for file in self.files if not file.startswith("subprojects/"))
        self.text = {file: (ROOT / file).read_text(errors="replace") for file in ours}
        self.sources = [file for file in self.text if SOURCE.fullmatch(file.removesuffix(".in"))]
        self.public = {
            file.split("/include/")[1].removesuffix(".in"): file
            for file in self.sources
            if "/include/reel/" in file
        }

    def includes(self, file: str) -> Iterator[tuple[str, str | None]]:
        """Each include's name, and the file of ours that it stands for. NAME.inc is compiled from NAME.comp."""
        for bracket, name in INCLUDE.findall(self.text[file]):
            folders = Path(file).parents if bracket == '"' else ()
            near = (os.path.normpath(folder / re.sub(r"\.inc$", ".comp", name)) for folder in folders)
            yield name, next((path for path in near if path in self.text), self.public.get(name))

    def reach(self, files: Iterable[str]) -> set[str]:
        reached = set(files)
        for file in (queue := list(reached)):
            new = {target for _, target in self.includes(file) if target} - reached
            reached |= new
            queue += new
        return reached

    def built_by_families(self) -> Iterator[str]:
        """The table is written so that Python can read it too."""
        table = self.text[FAMILY_TABLE].partition("family_table = ")[2].partition("\n}\n")[0] + "}"
        for name, family in ast.literal_eval(table).items():
            yield from (f"{FOLDER_OF_PART[part]}/{name}.cpp" for part in family["parts"])
            for shader in family.get("shaders", []) + family.get("folds", []):
                yield f"spirv/{shader.partition(':')[0]}.comp"

    def built(self) -> Iterator[str]:
        """The sources that a build file or script above them names: by a path, a pattern, or a word in a list."""
        for file, text in self.text.items():
            if Path(file).name not in ("meson.build", "CMakeLists.txt") and not text.startswith("#!"):
                continue
            paths = set(re.findall(r"[\w*./-]+\.\w+", text))
            # A script names files from the top, or after a variable that holds its own folder.
            patterns = [path for path in paths if "/" in path and text.startswith("#!")]
            words = {word.replace("-", "_") for word in re.findall(r"'([\w-]+)[:']", text)}
            # A list of file names, which a loop puts after a folder: files('simd' / file).
            paths |= {f"{sub}/{path}" for sub in re.findall(r"'(\w+)' / file", text) for path in paths}
            folder = Path(file).parent
            for source in (Path(s) for s in self.sources if Path(s).is_relative_to(folder)):
                own = source.relative_to(folder)
                if (
                    str(own) in paths
                    or any(source.match(pattern) or pattern.endswith(f"/{own}") for pattern in patterns)
                    or (own.suffix in (".cpp", ".comp") and str(own.with_suffix("")) in words)
                ):
                    yield str(source)


def include_fault(file: str, name: str, target: str | None) -> str | None:
    folder = folder_of(file)
    if target is None:
        if re.fullmatch(r"\w+", name) or folder in GENERATED.get(name, ()):
            return None
        if name.startswith("reel/"):
            return "there is no such header"
        places = next((p for pattern, p in THIRD_PARTY.items() if re.match(pattern, name)), OPERATING_SYSTEM)
        return None if file.startswith(places) else f"it belongs in {' or '.join(places)}"
    owner = folder_of(target)
    if owner == folder:
        return None
    if owner not in MAY_INCLUDE[folder]:
        return f"{folder}/ may not include {owner}/"
    if not name.startswith("reel/") or (folder in AS_A_USER and name.startswith("reel/detail/")):
        return f"it is private to {owner}/"
    return None


def faults(tree: Tree) -> Iterator[str]:
    for entry in sorted({file.split("/")[0] for file in tree.files} - AT_THE_TOP):
        if not entry.startswith("."):
            yield f"{entry}: it does not belong at the top"
    for file in (source for source in tree.sources if folder_of(source) in MAY_INCLUDE):
        for name, target in tree.includes(file):
            if fault := include_fault(file, name, target):
                yield f"{file}: includes {name}, but {fault}"
        if folder_of(file) in AS_A_USER and re.search(r"\bdetail::|::detail\b", tree.text[file]):
            yield f"{file}: uses reel::detail"
    for file in (file for file in tree.public.values() if file.endswith(".hpp") and file != PORTABILITY):
        if extension := EXTENSION.search(tree.text[file]):
            yield f"{file}: uses {extension[0]}, which belongs in {PORTABILITY}"
        for name in re.findall(r"^class (\w+) : public \w*Error\b", tree.text[file], re.MULTILINE):
            yield f"{file}: {name} lacks REEL_THROWN, so libc++ would not catch it from a shared library"
    umbrella = tree.reach([UMBRELLA])
    for name in sorted(name for name, file in tree.public.items() if file not in umbrella):
        if name.startswith("reel/ops/"):
            yield f"<{name}>: <reel/ops.hpp> lacks it; run ./dev ops"
    for file in sorted(umbrella):
        for name, _ in tree.includes(file):
            if re.match(r"xtensor/|xsimd/|vulkan/|Eigen/", name):
                yield f"{file}: includes {name}, and <reel/reel.hpp> reaches it"
    for file in sorted(set(tree.sources) - tree.reach([*tree.built(), *tree.built_by_families()])):
        yield f"{file}: nothing builds or includes it"


def main() -> int:
    tree = Tree()
    found = list(faults(tree))
    print(*found, f"layers: {len(found)} faults in {len(tree.sources)} sources", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
