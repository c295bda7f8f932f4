#!/usr/bin/env python3
"""Checks that each of the PyTorch names in docs/ops.md exists. PYTHON must name a Python with PyTorch."""

import os
import re
import subprocess
import sys

from manual import ROOT

SKIPPED = 77


def listed_names() -> list[str]:
    page = (ROOT / "docs/ops.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| `\w+` \| `([^`]+)` \|", page, re.MULTILINE)
    return [name for cell in cells for name in cell.split(", ")]


def main() -> int:
    python = os.environ.get("PYTHON")
    if not python:
        print("PYTHON is not set")
        return SKIPPED
    names = listed_names()
    if not names:
        sys.exit("docs/ops.md has no column of PyTorch's names")
    lookups = [name if name.startswith("F.") else f"torch.{name}" for name in names]
    program = ["import torch", "import torch.nn.functional as F", *lookups]
    return subprocess.run([python, "-c", "\n".join(program)], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
