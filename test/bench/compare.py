"""Runs PyTorch and Reel in turn on the same fresh inputs, and compares their answers and then their times."""

import argparse
import itertools
import json
import math
import os
import pathlib
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

HERE = pathlib.Path(__file__).parent
# Stops glibc from handing big buffers back to the kernel, which would cost PyTorch a page fault for each page.
PEER_ENV = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}
SWEEP_TARGET = 0.8
BFLOAT16_TARGET = 1.2
# How far the answers may be apart at each level. Autocast also rounds the results of products.
TOLERANCES = {"standard": 5e-3, "bfloat16": 3e-2}
# Jobs whose cost is apt to follow the wrong size. Each may take twice PyTorch's time.
LOPSIDED = dict.fromkeys(
    [
        "conv_input:32,7,256,256:7",
        "conv_input:8,14,64,64:11",
        "upconv:4,1,1:16384,16384",
        "upconv:16,8,4:16384,16384",
        "dilated:1,33,256,256:3,256",
        "dilated:1,33,256,256:3,24",
        "gather_view:1000000,16:32",
        "sum_broadcast:10000,1000:0",
        "sum_broadcast:10000,1000:1",
        "any:4000,4000:0,1",
        "any:4000,4000:0",
        "write_rows:1000,1000:1000",
        "add_rows:256,512",
        "rfft:1000,1009",
    ],
    0.5,
)

# The JSON lines of one program, by workload.
Rows = dict[str, dict[str, Any]]


def sweep() -> Iterator[str]:
    """Odd shapes, under the names that test/bench/shapes.cpp reads."""
    forms = itertools.cycle(["0,0", "0,1", "1,0", "1,1", "0,1"])
    for m, k, n in itertools.product([1, 17, 100, 333, 1000], [17, 333, 1000], [1, 17, 100, 1000]):
        yield f"matmul:{m},{k},{n}:{next(forms)}"
    images = itertools.cycle(["1,100", "8,17", "1,17", "4,33", "1,33"])
    for inputs, outputs, size, stride in itertools.product([3, 24, 100], [3, 24, 100], [1, 3, 5], [1, 2]):
        yield f"conv:{next(images)},{inputs},{outputs}:{size},{stride}"
    kinds = itertools.cycle(["sum", "sum", "max"])
    for shape in ["17,100", "333,1000", "100000,3", "3,100000", "1000,17"]:
        yield from (f"{next(kinds)}:{shape}:{axes}" for axes in ["0", "1", "0,1"])
        yield f"transpose:{shape}:1,0"
    for shape in ["17,100,333", "333,100,3", "24,1000,17"]:
        yield from (f"{next(kinds)}:{shape}:{axes}" for axes in ["0", "1", "2", "0,2"])
        yield from (f"transpose:{shape}:{order}" for order in ["0,2,1", "1,0,2", "2,0,1", "2,1,0"])
    yield from LOPSIDED


def rows(command: list[str | pathlib.Path], env: dict[str, str] | None = None) -> Rows:
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {row["name"]: row for row in map(json.loads, output.splitlines())}


def agree(ours: list[float], theirs: list[float], tolerance: float) -> bool:
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs)
    )


def one_round(args: argparse.Namespace, names: list[str]) -> tuple[Rows, Rows]:
    with tempfile.TemporaryDirectory() as inputs:
        common = [
            "--precision",
            args.precision,
            "--seconds",
            args.seconds or ("0.02" if args.sweep else "0.5"),
            *names,
        ]
        peer = [args.python, HERE / "peer_torch.py", "--device", args.peer_device, "--dump", inputs]
        theirs = rows([*peer, "--seed", str(random.getrandbits(31)), *common], os.environ | PEER_ENV)
        ours = [args.bench, "--device", args.device, "--inputs", inputs, *["--compile"] * args.compile]
        return rows([*ours, *common]), theirs


def main() -> int:
    groups = json.loads((HERE / "targets.json").read_text())
    targets = {name: ratio for group in groups.values() for name, ratio in group.items()} | LOPSIDED
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="a Python that has torch and safetensors")
    parser.add_argument("--bench", required=True, help="the reel-bench program")
    parser.add_argument("--device", default="cpu", help="Reel's device")
    parser.add_argument("--peer-device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", help="for each workload, side and round")
    parser.add_argument("--compile", action="store_true", help="Reel compiles the loss of each training step")
    parser.add_argument(
        "--precision", choices=TOLERANCES, default="standard", help="bfloat16 is for the networks"
    )
    parser.add_argument("--sweep", action="store_true", help="odd shapes, in place of the named workloads")
    parser.add_argument("names", nargs="*", help=f"workloads, or their groups: {', '.join(groups)}")
    args = parser.parse_args()
    rounded = args.precision == "bfloat16"
    chosen = args.names or (sweep() if args.sweep else ["networks"] if rounded else groups)
    names = [name for word in chosen for name in groups.get(word, [word])]
    if rounded and (others := [name for name in names if not name.startswith("train_")]):
        parser.error(f"PyTorch runs only training steps in bfloat16, and {others[0]} is not one")
    rounds = [one_round(args, names) for _ in range(args.rounds)]

    print(f"{'workload':28}{'PyTorch ms':>12}{'Reel ms':>12}{'ratio':>8}{'target':>8}")
    short, ratios = [], {}
    for name in names:
        pairs = [(ours[name], theirs[name]) for ours, theirs in rounds]
        ratio = statistics.median(b["ms"] / a["ms"] for a, b in pairs)
        target = BFLOAT16_TARGET if rounded else targets.get(name, SWEEP_TARGET)
        wrong = [
            f"WRONG {a['check']} for {b['check']}"
            for a, b in pairs
            if not agree(a["check"], b["check"], TOLERANCES[args.precision])
        ]
        verdict = wrong[0] if wrong else "short" if ratio < target else ""
        our_ms, their_ms = (statistics.median(pair[side]["ms"] for pair in pairs) for side in (0, 1))
        print(f"{name:28}{their_ms:12.4f}{our_ms:12.4f}{ratio:8.2f}{target:8.2f}  {verdict}")
        group = next(
            (group for group in groups if name in groups[group]),
            "lopsided" if name in LOPSIDED else "odd shapes",
        )
        ratios.setdefault(group, []).append(ratio)
        if verdict:
            short.append(f"{name} {'wrong' if wrong else format(ratio, '.2f')}")
    # One mean over all would let the tiny workloads hide the networks.
    for group, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"{group}: geometric mean {mean:.2f} times PyTorch, least {min(values):.2f}")
    print(f"short: {', '.join(short) or 'none'}")
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
