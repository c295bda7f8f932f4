#!/usr/bin/env python3
"""Usage: embed.py HEADER SOURCE NAME.spv... NAME.i...

Makes each module a reel::spirv::NAME, whose type says what its preprocessed source NAME.i declares.
"""

import struct
import sys
from pathlib import Path

from interface import Interfaces, ShaderError

# NAME_KIND does what NAME does, with more of the hardware. `with_KIND` gives it for NAME, and any other shader back.
TWINS = ["subgroups", "matrices"]


def write_if_changed(path: Path, lines: list[str]) -> None:
    """An unchanged header keeps its time, so that editing a shader's code rebuilds no launcher."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def define(module: Path) -> str:
    data = module.read_bytes()
    order = "<" if data[0] == 0x03 else ">"  # The magic number is 0x07230203.
    words = ",".join(map(str, struct.unpack(f"{order}{len(data) // 4}I", data)))
    return (
        f"static constexpr std::uint32_t {module.stem}_words[] = {{{words}}};\n"
        f"constinit decltype({module.stem}) {module.stem}{{{module.stem}_words}};"
    )


def twin_function(kind: str) -> str:
    return f"const vk::Shader* with_{kind}(const vk::Shader* shader)"


def define_twin_function(kind: str, modules: list[Path]) -> str:
    twins = [module.stem for module in modules if module.stem.endswith(f"_{kind}")]
    cases = [f"if (shader == &{twin.removesuffix(f'_{kind}')}) return &{twin};" for twin in twins]
    return "\n".join([twin_function(kind) + " {", *cases, "return shader; }"])


def declare(sources: list[Path]) -> list[str]:
    interfaces = Interfaces()
    types: dict[str, str] = {}
    for source in sources:
        try:
            types[source.stem] = interfaces.module_type(source.read_text())
            for kind in TWINS:
                if types[source.stem] != types[source.stem.removesuffix(f"_{kind}")]:
                    raise ShaderError(f"it must declare the same with and without {kind}")
        except ShaderError as error:
            sys.exit(f"shader {source.stem}: {error}")
    return [
        *interfaces.definitions.values(),
        *(f"extern const {type_} {name};" for name, type_ in types.items()),
    ]


def main() -> None:
    header, source, *inputs = map(Path, sys.argv[1:])
    modules = [path for path in inputs if path.suffix == ".spv"]
    opening = "namespace reel::spirv {"
    has_matrices = any(module.stem.endswith("_matrices") for module in modules)
    declarations = [
        *declare(sorted(path for path in inputs if path.suffix == ".i")),
        *(twin_function(kind) + ";" for kind in TWINS),
        f"inline constexpr bool has_matrix_shaders = {str(has_matrices).lower()};",
    ]
    write_if_changed(header, ["#pragma once", '#include "arguments.hpp"', opening, *declarations, "}"])
    definitions = [*map(define, modules), *(define_twin_function(kind, modules) for kind in TWINS)]
    write_if_changed(source, [f'#include "{header.name}"', opening, *definitions, "}"])


if __name__ == "__main__":
    main()
