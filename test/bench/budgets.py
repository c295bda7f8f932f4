#!/usr/bin/env python3
"""Measures what it costs to embed Reel, against the budgets in docs/embedding.md. Run it on a quiet machine."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIRST_RESULT = """#include <reel/reel.hpp>
int main() {
  const reel::Tensor x = reel::ones({2, 2});
  return sum(matmul(x, x)).item<float>() == 8 ? 0 : 1;
}
"""


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure():
    """Gives each figure's name, value, budget and unit. The build is that of ./dev build, without ccache."""
    os.environ["CCACHE_DISABLE"] = "1"
    prefix = Path.cwd() / "prefix"
    build = seconds("meson", "setup", "build", ROOT, f"--prefix={prefix}", "--libdir=lib")
    build += seconds("meson", "compile", "-C", "build")
    yield "a clean build, with tests and examples", build / 60, 8, "min"

    seconds("meson", "install", "-C", "build", "--no-rebuild", "--strip")
    yield "libreel.so, stripped", (prefix / "lib/libreel.so").stat().st_size / 1e6, 8, "MB"

    page = (ROOT / "docs/embedding.md").read_text()
    Path("main.cpp").write_text(re.search(r"// main\.cpp\n(.*?)```", page, re.DOTALL)[1])
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", f"-I{prefix}/include"]
    times = [seconds(*compiler, "-c", "main.cpp") for _ in range(5)]
    yield "compiling a program that trains, with -O2", statistics.median(times), 3, "s"

    Path("first.cpp").write_text(FIRST_RESULT)
    seconds(*compiler, "first.cpp", "-o", "first", f"-L{prefix}/lib", "-lreel", f"-Wl,-rpath,{prefix}/lib")
    times = [seconds("./first") for _ in range(101)]
    yield "a whole process that computes one result", statistics.median(times) * 1000, 10, "ms"


def main():
    fine = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, value, budget, unit in measure():
            print(
                f"{name}: {value:.1f} {unit}, {'within' if value <= budget else 'OVER'} {budget}", flush=True
            )
            fine &= value <= budget
    return 0 if fine else 1


if __name__ == "__main__":
    sys.exit(main())
