"""Checks Reel on a Vulkan device, and writes one page to paste into a bug report."""

import argparse
import pathlib
import sys
import tempfile
import time

import bundle
from page import Page
from programs import Failure, Programs
from tune import tune

STAGES = {
    "ceilings": ("Ceilings", Page.measure_ceilings),
    "answers": ("Answers", Page.answers),
    "kernels": ("Kernels", Page.kernels),
    "matrices": ("Matrix units, in float16", Page.matrices),
    "networks": ("Networks", Page.networks),
    "full-size": ("Full-size networks", Page.full_size),
    "pytorch": ("Beside PyTorch", Page.against_pytorch),
}
SOFTWARE_PATIENCE = 30


def check(programs: Programs, args: argparse.Namespace) -> int:
    start = time.monotonic()
    page = Page(programs, args.output)
    try:
        page.device(args.index)
    except Failure as failure:
        page.write(f"No Vulkan device opens: {failure}")
        return 1
    programs.patience = args.patience or (SOFTWARE_PATIENCE if page.software else 1)
    stages = (
        [("Launch sizes", tune)]
        if args.tune
        else [STAGES[name] for name in STAGES if name in (args.stages or STAGES)]
    )
    for title, run in stages:
        page.stage(title, lambda run=run: run(page))
    outcome = f"**Faults:** {', '.join(page.faults)}." if page.faults else "Nothing failed."
    page.write(f"\n{outcome} The check took {time.monotonic() - start:.0f} s.")
    return 1 if page.faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"by default all: {', '.join(STAGES)}")
    parser.add_argument(
        "--index", type=int, help="the device to time, by default the best; the tests take the best"
    )
    parser.add_argument(
        "--output", type=pathlib.Path, default="gpu-check.md", help="where the page is also written"
    )
    parser.add_argument(
        "--patience", type=float, help="multiplies the time limits, which are for a fast card"
    )
    parser.add_argument(
        "--tune", action="store_true", help="time the candidate launch sizes, and print the best"
    )
    parser.add_argument(
        "--bundle", type=pathlib.Path, metavar="FOLDER", help="pack the check for another machine"
    )
    parser.add_argument("--build", type=pathlib.Path, help="Reel's build folder; a bundle needs none")
    args = parser.parse_args()
    if unknown := [name for name in args.stages if name not in STAGES]:
        parser.error(f"there is no stage {unknown[0]}; expected {', '.join(STAGES)}")
    if args.build is None:
        if args.bundle or not (bundle.HERE / bundle.ARCHIVE).exists():
            parser.error("give --build, or run ./dev gpu-check")
        with tempfile.TemporaryDirectory() as folder:
            return check(bundle.unpack(pathlib.Path(folder)), args)
    source = bundle.HERE.resolve().parent.parent
    programs = Programs(args.build / "test", source, source.parent / "shared/conformance")
    if args.bundle:
        bundle.pack(programs, args.bundle)
        return 0
    return check(programs, args)


if __name__ == "__main__":
    sys.exit(main())
