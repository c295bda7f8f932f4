"""Runs the programs of a build or a bundle, each in its own process and within a time limit."""

import json
import math
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]
Command = Sequence[str | pathlib.Path]

# How far a workload's sums of squares and losses may be from the CPU's.
TOLERANCE = 2e-3


class Failure(Exception):
    """A program that crashed, refused or ran out of time."""


def agree(ours: list[float], expected: list[float]) -> bool:
    return (
        bool(ours)
        and len(ours) == len(expected)
        and all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(ours, expected))
    )


@dataclass
class Programs:
    folder: pathlib.Path
    # The tests' files, and the conformance cases if there are any.
    source: pathlib.Path
    conformance: pathlib.Path
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    index: int = 0
    # Each time limit is this many times that for a fast card.
    patience: float = 1

    def lines(self, command: Command, seconds: float, **variables: str) -> Iterator[str]:
        """The program's output as it comes."""
        environment = self.environment | {"REEL_TEST_FILES": str(self.source), "REEL_TEST_VULKAN": "require"}
        limit = seconds * self.patience
        late = threading.Event()
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(
                command, env=environment | variables, text=True, stdout=subprocess.PIPE, stderr=errors
            ) as process,
        ):
            timer = threading.Timer(limit, lambda: (late.set(), process.kill()))
            timer.start()
            try:
                yield from process.stdout or []
                status = process.wait()
            finally:
                timer.cancel()
                process.kill()
            errors.seek(0)
            if late.is_set():
                raise Failure(f"stopped after {limit:.0f} s")
            if status != 0:
                raise Failure(" ".join([f"exit status {status}", *errors.read().splitlines()[-2:]]))

    def rows(self, command: Command, seconds: float, **variables: str) -> Iterator[Row]:
        return map(json.loads, self.lines(command, seconds, **variables))

    def probe(self, what: str, index: int | None, seconds: float) -> Row:
        [row] = self.rows(
            [self.folder / "reel-gpu-probe", what, *([] if index is None else [str(index)])], seconds
        )
        return row

    def bench(self, arguments: list[str], seconds: float, **variables: str) -> Iterator[Row]:
        return self.rows(
            [self.folder / "reel-bench", "--device", f"vulkan:{self.index}", *arguments], seconds, **variables
        )

    def answers_of_cpu(self, names: list[str], steps: int, seconds: float) -> dict[str, Row]:
        command = [self.folder / "reel-bench", "--check-only", str(steps), *names]
        return {row["name"]: row for row in self.rows(command, seconds)}

    def peer(self, arguments: list[str], seconds: float) -> Iterator[Row]:
        """PyTorch on CUDA. It gets no library of a bundle."""
        command = [sys.executable, self.source / "test/bench/peer_torch.py", "--device", "cuda", *arguments]
        return self.rows(command, seconds, LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH", ""))
