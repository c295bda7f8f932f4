#!/usr/bin/env python3
"""Usage: embed.py HEADER SOURCE GLSLANG INCLUDE_FLAG SHADER[:VARIANT...]...

Makes each module SHADER_VARIANT.spv beside HEADER a reel::spirv::SHADER_VARIANT, whose type says what its
preprocessed source declares.
"""

import re
import struct
import subprocess
import sys
from collections import defaultdict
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


def preprocess(glslang: list[str], entries: list[str]) -> dict[str, str]:
    """Each module's source. glslang takes far longer to start than to preprocess, so each run gets many."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for shader, *words in (entry.split(":") for entry in entries):
        groups[tuple(words)].append(shader)
    sources: dict[str, str] = {}
    for variants, shaders in groups.items():
        macros = [f"-DVARIANT_{variant}" for variant in variants]
        files = [Path(__file__).with_name(f"{shader}.comp").as_posix() for shader in shaders]
        output = subprocess.check_output([*glslang, "-E", *macros, *files], text=True)
        texts = re.split(r"^#version .*", output, flags=re.MULTILINE)[1:]
        sources |= zip(("_".join([shader, *variants]) for shader in shaders), texts)
    return sources


def declare(sources: dict[str, str]) -> list[str]:
    interfaces = Interfaces()
    types: dict[str, str] = {}
    for name, text in sorted(sources.items()):
        try:
            types[name] = interfaces.module_type(text)
            for kind in TWINS:
                if types[name] != types[name.removesuffix(f"_{kind}")]:
                    raise ShaderError(f"it must declare the same with and without {kind}")
        except ShaderError as error:
            sys.exit(f"shader {name}: {error}")
    return [
        *interfaces.definitions.values(),
        *(f"extern const {type_} {name};" for name, type_ in types.items()),
    ]


def main() -> None:
    header, source = map(Path, sys.argv[1:3])
    glslang, entries = sys.argv[3:5], sys.argv[5:]
    modules = [header.with_name(entry.replace(":", "_") + ".spv") for entry in entries]
    opening = "namespace reel::spirv {"
    has_matrices = any(module.stem.endswith("_matrices") for module in modules)
    declarations = [
        *declare(preprocess(glslang, entries)),
        *(twin_function(kind) + ";" for kind in TWINS),
        f"inline constexpr bool has_matrix_shaders = {str(has_matrices).lower()};",
    ]
    write_if_changed(header, ["#pragma once", '#include "arguments.hpp"', opening, *declarations, "}"])
    definitions = [*map(define, modules), *(define_twin_function(kind, modules) for kind in TWINS)]
    write_if_changed(source, [f'#include "{header.name}"', opening, *definitions, "}"])


if __name__ == "__main__":
    main()
