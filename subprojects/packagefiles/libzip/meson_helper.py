#!/usr/bin/env python3
"""Usage: meson_helper.py sources SYSTEM|messages  Prints libzip's sources, or its tables of error messages."""

import re
import sys
from pathlib import Path

LIB = Path(__file__).parent / "lib"
OTHER_SYSTEM = r"stdio_named|unix" if sys.argv[-1] == "windows" else r"win32"
LEFT_OUT = re.compile(r"bzip2|_xz|zstd|crypto|winzip_aes|uwp|" + OTHER_SYSTEM)
KINDS = {
    "L": "ZIP_ET_LIBZIP",
    "N": "ZIP_ET_NONE",
    "S": "ZIP_ET_SYS",
    "Z": "ZIP_ET_ZLIB",
    "E": "ZIP_DETAIL_ET_ENTRY",
    "G": "ZIP_DETAIL_ET_GLOBAL",
}


def table(name: str, header: str) -> str:
    """The headers give each error's kind and message in a comment after its number."""
    errors = re.findall(r"#define ZIP_ER_\w+ \d+\s+/\* (\w) (.*?)\s*\*/", (LIB / header).read_text())
    rows = "".join(f'  {{{KINDS[kind]}, "{message}"}},\n' for kind, message in errors)
    return f"const struct _zip_err_info {name}[] = {{\n{rows}}};\nconst int {name}_count = {len(errors)};"


if sys.argv[1] == "sources":
    print(*(f"lib/{file.name}" for file in sorted(LIB.glob("*.c")) if not LEFT_OUT.search(file.name)))
else:
    print(
        '#include "zipint.h"', table("_zip_err_str", "zip.h"), table("_zip_err_details", "zipint.h"), sep="\n"
    )
