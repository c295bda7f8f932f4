#!/usr/bin/env python3
"""Fails if a shared library exports a promised function that no compatibility program uses.

Usage: exports.py NM SOURCE_FOLDER FILE..., where each file is a shared library or an unoptimized program.
"""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

CLASS = re.compile(r"^(?:class|struct) (?:REEL_\w+ )?(\w+)[^;\n]*\{\n(.*?)^\};", re.MULTILINE | re.DOTALL)


def symbols(nm, *arguments):
    """The kind and the demangled name of each symbol."""
    text = subprocess.run([nm, "--demangle", *arguments], check=True, capture_output=True, text=True).stdout
    return re.findall(r"^[0-9a-f ]+ (\w) (.*)$", text, re.MULTILINE)


def reachable_otherwise(source):
    """The (class, function) pairs that a program does not call by name: private ones, and overrides."""
    pairs = set()
    for header in [*source.glob("*/include/**/*.hpp"), *source.glob("*/*/include/**/*.hpp")]:
        for name, body in CLASS.findall(header.read_text()):
            public, _, private = body.partition("\n private:\n")
            hidden = re.findall(r"(~?\w+)\(", private) + re.findall(r"(~?\w+)\([^;{]*\boverride\b", public)
            hidden += re.findall(r"\b(?:class|struct) (\w+)", private)
            pairs.update((name, member) for member in hidden)
    return pairs


def is_promised(symbol, hidden):
    if not symbol.startswith("reel::") or "reel::detail::" in symbol or "reel::kernels::" in symbol:
        return False
    scopes = re.sub(r"<[^<>]*>|\[abi:\w+\]", "", symbol).partition("(")[0].split("::")
    return hidden.isdisjoint(pairwise(scopes))


def main(nm, source, *files):
    libraries = [file for file in files if ".so" in Path(file).suffixes]
    hidden = reachable_otherwise(Path(source))
    # Weak symbols are included: the members of explicitly instantiated templates are such.
    exported = {name for file in libraries for kind, name in symbols(nm, "-D", file) if kind in "TW"}
    promised = {name for name in exported if is_promised(name, hidden)}
    used = {name for file in files if file not in libraries for _, name in symbols(nm, file)}
    for name in sorted(promised - used):
        print("no compatibility test uses", name)
    print(f"{len(promised & used)} of {len(promised)} exported functions are used")
    return 0 if promised and promised <= used else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
