#!/usr/bin/env python3
"""Runs an example briefly, on data made here: it must learn, and refuse bad input in one line.

usage: learning.py PROGRAM [vulkan]

With `vulkan`, a few steps on that device must instead give the figures that they give on the CPU.
"""

import math
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = Path(sys.argv[1]).resolve()
SKIPPED = 77


def launch(*flags, device="cpu"):
    command = [PROGRAM, "--device", device, "--threads", "1", *map(str, flags)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def run(*flags):
    result = launch(*flags)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    return result.stdout


def figures(output):
    """The results, from lines such as "model loss 1.5"."""
    return {
        name: float(value)
        for name, value in re.findall(r"^(\S+ (?:loss|error|PSNR)) (\S+)", output, re.MULTILINE)
    }


def refuses(status, fragment, *flags, device="cpu"):
    result = launch(*flags, device=device)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1), result
    assert result.stderr.startswith(f"{PROGRAM.name}: ") and fragment in result.stderr, result


def curves(path):
    """The number of points of each curve in a plot."""
    lines = ElementTree.parse(path).findall("{*}path[@fill='none']")
    return [line.get("d").count("L") + 1 for line in lines]


def write_discs():
    """A data set like MNIST, of white discs."""
    pixels = bytearray()
    for _ in range(64):
        centre, radius = (random.uniform(10, 18), random.uniform(10, 18)), random.uniform(4, 9)
        pixels += bytes(255 * (math.dist(divmod(i, 28), centre) < radius) for i in range(28 * 28))
    for part, images in (("train", pixels[: 56 * 784]), ("t10k", pixels[56 * 784 :])):
        count = len(images) // 784
        Path(f"{part}-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, count, 28, 28) + images)
        Path(f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, count) + bytes(count))


def write_words():
    """Random words, in which a letter alone tells little about the next."""
    words = ["abéba", "bééab", "éabbé", "aaébb", "baéaé"]
    Path("words.txt").write_text(" ".join(random.choices(words, k=400)), encoding="utf-8")


def super_resolution():
    got = figures(run("--data", ".", "--steps", 80, "--picture", "out.png"))
    assert got["model PSNR"] > got["bilinear PSNR"] + 2
    assert struct.unpack(">4s2I", Path("out.png").read_bytes()[12:24]) == (b"IHDR", 8 * 90, 4 * 90)
    refuses(1, "nowhere: there is no such folder", "--data", "nowhere")
    refuses(2, "must end in .png", "--picture", "out.bmp")
    os.truncate("t10k-images-idx3-ubyte", 1000)
    refuses(1, "t10k-images-idx3-ubyte: the file is truncated", "--data", ".")


def char_gpt():
    output = run("--text", "words.txt", "--steps", 150, "--sample", 60, "--plot", "out.svg")
    got = figures(output)
    assert got["model loss"] < 0.85 * got["bigram loss"]
    assert len(re.findall(r"--- a sample\n[abé ]{60}\n", output)) == 2
    assert curves("out.svg") == [2, 2]
    Path("short.txt").write_text("too short")
    Path("wide.txt").write_text("wide " * 200, encoding="utf-16")
    refuses(1, "missing.txt: cannot open", "--text", "missing.txt")
    refuses(1, "it is a folder", "--text", ".")
    refuses(1, "short.txt: it is too short", "--text", "short.txt")
    refuses(1, "wide.txt: it is not text in UTF-8", "--text", "wide.txt")


def pinn():
    assert figures(run())["greatest error"] < 1e-2
    assert curves("pinn.svg") == [201, 201]
    first, same, other = (figures(run("--steps", 1, "--seed", seed)) for seed in (1, 1, 2))
    assert first == same != other and first["greatest error"] > 0.1
    refuses(1, "nowhere/out.svg: cannot write", "--plot", "nowhere/out.svg")


def ilqr():
    assert figures(run())["final error"] < 0.05
    assert curves("ilqr.svg") == [151, 151]
    assert figures(run("--steps", 1))["final error"] > 0.5


def online_learning():
    got = figures(run("--plot", "out.svg"))
    assert got["fine-tuned error"] < 0.5 * got["frozen error"]
    assert curves("out.svg") == [150, 150]


# Each program's test, and the flags of its shortest run.
EXAMPLES = {
    "super-resolution": (super_resolution, ["--data", ".", "--steps", 2]),
    "char-gpt": (char_gpt, ["--text", "words.txt", "--steps", 2, "--sample", 2]),
    "pinn": (pinn, ["--steps", 5]),
    "ilqr": (ilqr, ["--steps", 1]),
    "online-learning": (online_learning, ["--steps", 2, "--chunks", 4]),
}


def compare_devices(flags):
    result = launch(*flags, device="vulkan")
    if "--device vulkan" in result.stderr and os.environ.get("REEL_TEST_VULKAN") != "require":
        sys.exit(SKIPPED)
    assert result.returncode == 0 and "; 0 kernels fell back" in result.stdout, result
    print(result.stdout)
    got, expected = figures(result.stdout), figures(run(*flags))
    # Which snapshot serves a sample depends on how the threads run.
    for name in expected.keys() - {"fine-tuned error"}:
        assert math.isclose(got[name], expected[name], rel_tol=1e-2), name
    assert got.keys() == expected.keys() and got


def main():
    test, shortest = EXAMPLES[PROGRAM.name]
    random.seed(0)
    write_discs()
    write_words()
    if sys.argv[2:] == ["vulkan"]:
        compare_devices(shortest)
        return
    test()
    assert "--steps" in run("--help")
    refuses(2, "--bogus", "--bogus")
    refuses(2, "--steps", "--steps", 0)
    refuses(2, "--steps", "--steps", "many")
    refuses(2, "--seed", "--seed", -1)
    refuses(2, "--device gpu", device="gpu")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
