"""The stages of the check, and the page that they write as they go."""

import math
import pathlib
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import workloads
from programs import Command, Failure, Programs, Row, agree


class Page:
    """Markdown, on standard output and in a file."""

    def __init__(self, programs: Programs, path: pathlib.Path) -> None:
        self.programs = programs
        self.path = path
        self.faults: list[str] = []
        self.software = False
        self.has_matrices = False
        self.ceilings: Row = {}
        self.times: dict[str, float] = {}
        path.write_text("")

    def write(self, line: str = "") -> None:
        print(line, flush=True)
        with self.path.open("a") as file:
            print(line, file=file)

    def table(self, *columns: str) -> None:
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object) -> None:
        self.write(f"| {' | '.join(map(str, cells))} |")

    def stage(self, title: str, run: Callable[[], None]) -> None:
        """One that fails does not stop the next."""
        self.write(f"\n## {title}\n")
        try:
            run()
        except Failure as failure:
            self.faults.append(title)
            self.write(f"\n**Failed:** {failure}")

    def verdict(self, name: str, row: Row, expected: list[float]) -> str:
        if agree(row["check"], expected) and row["fallbacks"] == 0:
            return "right"
        self.faults.append(name)
        return f"**wrong:** {row['check']} for {expected}, {row['fallbacks']} fallbacks"

    def device(self, index: int | None) -> None:
        device = self.programs.probe("device", index, 10)
        self.programs.index = device["index"]
        self.software = device["type"] == "software"
        self.has_matrices = device["features"]["float16 matrices"]
        self.write(f"# Reel on {device['name']}\n")
        self.write(
            f"- {device['type'].capitalize()} device of vendor {device['vendor']:#x}, Vulkan {device['vulkan']}, {device['driver']}"
        )
        self.write(f"- Limits: {', '.join(f'{name} {value}' for name, value in device['limits'].items())}")
        self.write(
            f"- In use: {', '.join(name for name, used in device['features'].items() if used) or 'no option'}"
        )
        self.write(f"- Launch sizes: `{device['launch_sizes']}`")
        if self.software:
            self.write("- This driver computes on the CPU. Its times say nothing about a GPU.")

    def measure_ceilings(self) -> None:
        ceilings = self.ceilings = self.programs.probe("ceilings", self.programs.index, 20)
        self.table(
            "float32 GFLOP/s", "memory GB/s", "upload GB/s", "download GB/s", "dispatch µs", "round trip µs"
        )
        rates = (ceilings[key] / 1e9 for key in ["flops", "bandwidth", "upload", "download"])
        self.row(
            *(f"{value:,.1f}" for value in [*rates, ceilings["dispatch"] * 1e6, ceilings["round_trip"] * 1e6])
        )

    def answers(self) -> None:
        """Most of their time goes into compiling shaders, so they run side by side."""
        folder, conformance = self.programs.folder, self.programs.conformance / "check"
        tests = folder / "reel-tests"
        suites: dict[str, Command] = {
            "Each op, with its gradients": [tests, "[vulkan-ops]"],
            "Layers, models and the backend": [tests, "[vulkan]~[vulkan-ops]~[long]"],
            "Large and odd shapes": [tests, "[vulkan][long]"],
        }
        if conformance.exists():
            replay = [folder / "reel-replay", "--device", f"vulkan:{self.programs.index}"]
            suites["Conformance cases"] = [
                sys.executable,
                "-B",
                conformance,
                "--timeout",
                "600",
                "--",
                *replay,
            ]

        def outcome(command: Command) -> tuple[bool, list[str]]:
            lines: list[str] = []
            try:
                for line in self.programs.lines(command, 150):
                    lines += [line.rstrip()] if line.strip() else []
            except Failure as failure:
                return False, [*lines, str(failure)]
            return True, lines

        shown_lines = 25
        with ThreadPoolExecutor(len(suites)) as pool:
            for name, (passed, lines) in zip(suites, pool.map(outcome, suites.values())):
                self.write(f"- {name}: {lines[-1] if passed else '**failed**'}")
                if not passed:
                    self.faults.append(name)
                    self.write("\n".join(["```", *lines[:-3][:shown_lines], *lines[-3:], "```"]))

    def share(self, name: str, ms: float) -> str:
        """Of whichever ceiling binds."""
        work = workloads.work_of(name)
        if not self.ceilings or work == workloads.Work():
            return ""
        arithmetic, memory = work.flops / self.ceilings["flops"], work.bytes / self.ceilings["bandwidth"]
        return f"{max(arithmetic, memory) * 1e3 / ms:.0%} of {'float32' if arithmetic > memory else 'memory'}"

    def timing(self, kernel: bool, seconds: float = 0.2) -> list[str]:
        """A kernel is repeated, so that the wait for a fast device does not count."""
        return ["--seconds", str(seconds), "--repeats", "10" if kernel and not self.software else "1"]

    def time(self, names: list[str], steps: int, seconds: float) -> None:
        expected = self.programs.answers_of_cpu(names, steps, seconds / 2)
        self.table("workload", "ms", "share", "dispatches", "answer")
        for row in self.programs.bench([*self.timing(":" in names[0]), *names], seconds / 2):
            name, ms = row["name"], row["ms"]
            self.times[name] = ms
            self.row(
                f"`{name}`",
                f"{ms:.3f}",
                self.share(name, ms),
                row["dispatches"],
                self.verdict(name, row, expected[name]["check"]),
            )

    def kernels(self) -> None:
        self.time([name for names in workloads.kernels(self.software).values() for name in names], 1, 70)

    def matrices(self) -> None:
        if not self.has_matrices:
            self.write(
                "The device has none that Reel uses, or this build's glslang could not compile their shaders."
            )
            return
        kernels = workloads.kernels(self.software)
        names = kernels["products"] + kernels["convolutions"] + kernels["attention"]
        expected = self.programs.answers_of_cpu(names, 1, 10)
        self.table("workload", "ms", "times as fast as float32", "answer")
        for row in self.programs.bench(["--precision", "float16", *self.timing(True), *names], 15):
            name, ms = row["name"], row["ms"]
            gain = f"{self.times[name] / ms:.2f}" if name in self.times else ""
            self.row(f"`{name}`", f"{ms:.3f}", gain, self.verdict(name, row, expected[name]["check"]))

    def networks(self) -> None:
        self.time([*workloads.SMALL_MODELS, *workloads.NETWORKS, "infer_resnet"], 4, 80)

    def full_size(self) -> None:
        expected = self.programs.answers_of_cpu(workloads.FULL_SIZE, 1, 30)
        self.table("one step", "loss", "norm of Adam's mean gradient", "on the CPU", "answer")
        for row in self.programs.bench(["--check-only", "1", *workloads.FULL_SIZE], 40):
            name = row["name"]
            ours, theirs = ([*one["check"], one["gradient_norm"]] for one in (row, expected[name]))
            verdict = self.verdict(name, row | {"check": ours}, theirs)
            self.row(f"`{name}`", *(f"{x:.6g}" for x in ours), ", ".join(f"{x:.6g}" for x in theirs), verdict)

    def against_pytorch(self) -> None:
        asks = "import torch, safetensors; assert torch.cuda.is_available(); print(torch.__version__, 'on', torch.cuda.get_device_name())"
        try:
            [peer] = self.programs.lines([sys.executable, "-c", asks], 10)
        except Failure:
            self.write("This Python lacks PyTorch with CUDA, or safetensors.")
            return
        self.write(f"PyTorch {peer.strip()}, in float32 without TF32. Above 1, Reel is faster.\n")
        self.table("workload", "PyTorch ms", "ratio")
        ratios = {}
        for kernel in (True, False):
            names = [name for name in self.times if (":" in name) == kernel and name != "infer_resnet"]
            for row in self.programs.peer([*self.timing(kernel), *names], 20) if names else []:
                ratios[row["name"]] = ratio = row["ms"] / self.times[row["name"]]
                self.row(f"`{row['name']}`", f"{row['ms']:.3f}", f"{ratio:.2f}")
        mean = statistics.geometric_mean(ratios.get(name, math.nan) for name in workloads.NETWORKS)
        self.write(f"\nThe geometric mean of the six networks is {mean:.2f}.")
