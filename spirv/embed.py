#!/usr/bin/env python3
"""Usage: embed.py HEADER SOURCE NAME.spv...  Makes each module a reel::spirv::NAME."""

import struct
import sys
from pathlib import Path

SHADER = "const std::span<const std::uint32_t>"
WITH_SUBGROUPS = f"{SHADER}* with_subgroups({SHADER}* shader)"


def write_if_changed(path: Path, lines: list[str]) -> None:
    """An unchanged header keeps its time, so that editing a shader rebuilds no launcher."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def define(module: Path) -> str:
    data = module.read_bytes()
    order = "<" if data[0] == 0x03 else ">"  # The magic number is 0x07230203.
    words = ",".join(map(str, struct.unpack(f"{order}{len(data) // 4}I", data)))
    return (
        f"static constexpr std::uint32_t {module.stem}_words[] = {{{words}}};\n"
        f"constinit {SHADER} {module.stem}({module.stem}_words);"
    )


def define_with_subgroups(modules: list[Path]) -> list[str]:
    """The function that gives NAME_subgroups for NAME, and any other shader back."""
    twins = [module.stem for module in modules if module.stem.endswith("_subgroups")]
    cases = [f"if (shader == &{twin.removesuffix('_subgroups')}) return &{twin};" for twin in twins]
    return [WITH_SUBGROUPS + " {", *cases, "return shader; }"]


def main() -> None:
    header, source, *modules = map(Path, sys.argv[1:])
    opening = "namespace reel::spirv {"
    declarations = [*(f"extern {SHADER} {module.stem};" for module in modules), WITH_SUBGROUPS + ";"]
    write_if_changed(
        header, ["#pragma once", "#include <cstdint>", "#include <span>", opening, *declarations, "}"]
    )
    definitions = [*map(define, modules), *define_with_subgroups(modules)]
    write_if_changed(source, [f'#include "{header.name}"', opening, *definitions, "}"])


if __name__ == "__main__":
    main()
