"""Compiles the benchmarks' pipelines with Mesa's compilers for real GPUs, and fails if one spills registers.

It also fails if on AMD the loop of a large product has too few multiply-adds, or waits too often for memory.
"""

import argparse
import json
import os
import pathlib
import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

LEAST_FMA_SHARE = 0.8
MOST_ROUND_TRIPS = 2
# Each driver has its own names for what it could not keep in registers. NVIDIA's "Spills to reg" are not among
# them: those are predicates and uniform values that wait in ordinary registers.
SPILLED = re.compile(r"Spilled .GPRs|Scratch( size)?|Spills( to memory)?|SLM size|(STP|LDP) Count")
# Specialization constants of spirv/common/gemm_tiles.glsl.
SEVERAL_STAGES, QUADS_DOWN, QUADS_ACROSS, A_ACCESS, B_ACCESS = 3, 4, 5, 9, 11
BY_QUADS = 2


@dataclass
class Target:
    driver: str
    shim: str
    variables: dict[str, str]


TARGETS = {
    "amd": Target("radeon", "amdgpu", {"AMDGPU_GPU_ID": "navi21"}),
    "amd-rdna3": Target("radeon", "amdgpu", {"AMDGPU_GPU_ID": "navi31"}),
    "nvidia": Target("nouveau", "nouveau", {"NOUVEAU_CHIPSET": "172"}),
    # The shim has few units, so this one gets the row of a large card.
    "nvidia-large": Target(
        "nouveau",
        "nouveau",
        {"NOUVEAU_CHIPSET": "172", "REEL_VK_TUNING": "units=128,tile=16384,part_depth=64"},
    ),
    "adreno": Target("freedreno", "freedreno", {"FD_GPU_ID": "740"}),
    "apple": Target("asahi", "asahi", {}),
}


def compile_for(target: Target, mesa: pathlib.Path, build: pathlib.Path) -> list[dict[str, Any]]:
    """That Mesa needs a newer C library than the system's, so its own dynamic linker starts the program."""
    libraries = mesa / "usr/lib/x86_64-linux-gnu"
    drivers = ":".join(
        str(mesa / f"usr/share/vulkan/icd.d/{name}_icd.json") for name in ("lvp", target.driver)
    )
    linker = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    shim = ["--preload", libraries / f"lib{target.shim}_noop_drm_shim.so"]
    output = subprocess.run(
        [*linker, *shim, build / "test/reel-spills", *build.glob("spirv/*.spv")],
        env=target.variables | os.environ | {"VK_DRIVER_FILES": drivers, "VK_LOADER_LAYERS_DISABLE": "~all~"},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if output.returncode != 0:
        sys.exit(f"reel-spills failed with status {output.returncode}")
    return [json.loads(line) for line in output.stdout.splitlines()]


def main_loop(assembly: str) -> list[str]:
    """The instructions of the loop that has the most multiply-adds."""
    instructions: list[str] = []
    labels: dict[str, int] = {}
    loops = []
    for line in assembly.splitlines():
        if label := re.match(r"(BB\d+):", line):
            labels[label[1]] = len(instructions)
        elif line.startswith("\t"):
            instructions.append(line.split(";")[0].strip())
            if (branch := re.match(r"s_c?branch\w* (BB\d+)", instructions[-1])) and branch[1] in labels:
                loops.append(instructions[labels[branch[1]] :])
    return max(loops, key=count_fmas)


def count_fmas(loop: list[str]) -> int:
    return sum(bool(re.match(r"v_(fmac?|mac|mad)_f32", instruction)) for instruction in loop)


def count_round_trips(loop: list[str]) -> int:
    """How often a wait for memory follows a load from it."""
    events = "".join(
        "L" if re.match("(buffer|global)_load", line) else "W" if "vmcnt" in line else "" for line in loop
    )
    return (events + events[:1]).count("LW")


def describe(pipeline: dict[str, Any]) -> str:
    return " ".join(
        [pipeline["shader"], *(f"{i}={value}" for i, value in enumerate(pipeline["constants"]) if value)]
    )


def check_large_products(pipelines: list[dict[str, Any]]) -> bool:
    """Those of plain, aligned matrices must meet the bounds. The others have more addresses to compute."""
    met = []
    for pipeline in pipelines:
        constants = pipeline["constants"]
        if (
            pipeline["shader"] not in ("matmul", "conv", "conv_grad_input")
            or not constants[SEVERAL_STAGES]
            or constants[QUADS_DOWN] * constants[QUADS_ACROSS] < 4
        ):
            continue
        loop = main_loop(pipeline["assembly"])
        share, trips = count_fmas(loop) / len(loop), count_round_trips(loop)
        is_plain = pipeline["shader"] == "matmul" and constants[A_ACCESS] == constants[B_ACCESS] == BY_QUADS
        met += [trips <= MOST_ROUND_TRIPS and share >= LEAST_FMA_SHARE] * is_plain
        print(f"  {share:.1%} multiply-adds, {trips} round trips: {describe(pipeline)}")
    return bool(met) and all(met)


def check(name: str, args: argparse.Namespace) -> bool:
    head, *pipelines = compile_for(TARGETS[name], args.mesa, args.build)
    print(f"{head['device']}: {head['sizes']}")
    spilling = 0
    for pipeline in pipelines:
        counts = {key: value for key, value in pipeline["statistics"].items() if SPILLED.fullmatch(key)}
        if not counts:
            sys.exit(f"none of these statistics tells of spills: {', '.join(pipeline['statistics'])}")
        spilling += any(counts.values())
        if any(counts.values()) or args.verbose:
            print(f"  {describe(pipeline)}: {pipeline['statistics'] if args.verbose else counts}")
    loops_are_good = name != "amd" or check_large_products(pipelines)
    with_matrices = [pipeline for pipeline in pipelines if pipeline["shader"].endswith("_matrices")]
    in_hardware = sum(bool(re.search("v_wmma|hmma", pipeline["assembly"])) for pipeline in with_matrices)
    if with_matrices:
        print(f"  {in_hardware} of {len(with_matrices)} with cooperative matrices have matrix instructions")
    print(f"  {spilling} of {len(pipelines)} pipelines spill", flush=True)
    return spilling == 0 and loops_are_good and in_hardware == len(with_matrices)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev spills", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="GPU", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--verbose", action="store_true", help="print each pipeline's statistics")
    parser.add_argument("--mesa", type=pathlib.Path, required=True, help="what fetch_mesa has filled")
    parser.add_argument("--build", type=pathlib.Path, required=True)
    args = parser.parse_args()
    if unknown := [name for name in args.targets if name not in TARGETS]:
        parser.error(f"there is no GPU {unknown[0]}; expected {', '.join(TARGETS)}")
    passed = [check(name, args) for name in args.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
