#!/usr/bin/env python3
"""Usage: run.py SAMPLE EXECUTABLE

Runs a sample of the manual in a temporary copy of files/SAMPLE, and checks that it prints what its page says.
"""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import manual

FILES = Path(__file__).parent / "files"


def is_near(word, value):
    try:
        return math.isclose(float(word), value, rel_tol=0.05)
    except ValueError:
        return False


def unmet_claims(sample, output):
    lines = "\n" + "".join(line.rstrip() + "\n" for line in output.splitlines())
    claims = [block.text for block in sample.outputs]
    claims += [line + "\n" for line in re.findall(r"// Prints: (.*)", sample.text)]
    yield from (claim for claim in claims if "\n" + claim not in lines)
    for number in re.findall(r"// Prints about (-?\d+(?:\.\d+)?)", sample.text):
        if not any(is_near(word, float(number)) for word in output.split()):
            yield f"about {number}\n"


def run_python(page, folder):
    """The manual's Python needs PyTorch. Without it, files/ has what the Python once wrote."""
    for block in page.blocks:
        if block.language == "python" and os.environ.get("PYTHON"):
            subprocess.run([os.environ["PYTHON"], "-c", block.text], cwd=folder, check=True)


def main():
    name, executable = sys.argv[1:]
    sample = next(sample for sample in manual.samples() if sample.name == name)
    command = [*shlex.split(os.environ.get("MESON_EXE_WRAPPER", "")), os.path.abspath(executable)]
    with tempfile.TemporaryDirectory() as folder:
        if (FILES / name).exists():
            shutil.copytree(FILES / name, folder, dirs_exist_ok=True)
        run_python(sample.page, folder)
        arguments = [] if sample.is_program else [name]
        result = subprocess.run(
            command + arguments, cwd=folder, stdout=subprocess.PIPE, text=True, check=False
        )
    print(result.stdout)
    if result.returncode != 0:
        sys.exit(result.returncode)
    if unmet := list(unmet_claims(sample, result.stdout)):
        sys.exit(f"{sample.page.name} says that this is printed, but it is not:\n" + "".join(unmet))


if __name__ == "__main__":
    main()
