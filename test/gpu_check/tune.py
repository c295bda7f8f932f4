"""Finds the launch sizes that suit a device, one at a time."""

import statistics

import workloads
from page import Page
from programs import Failure, agree

# For each entry of a row, the families of kernels that it bears on, and its candidates.
CANDIDATES = {
    "tile": (["products", "convolutions"], [2048, 4096, 8192, 16384]),
    "tiles": (["products", "convolutions"], [1, 2, 4, 8, 16]),
    "part_depth": (["products", "convolutions"], [32, 64, 128, 256]),
    "fold_threads": (["reductions"], [256, 512, 1024, 2048]),
    "fold_loads": (["reductions"], [1, 2, 4, 8]),
    "attention_rows": (["attention"], [16, 32, 64]),
    "attention_tiles": (["attention"], [1, 2, 4, 8]),
}
# A candidate must be this much faster than the row's own value, or the gain may be noise.
LEAST_GAIN = 1.02


def text_of(row: dict[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in row.items())


def tune(page: Page) -> None:
    programs = page.programs
    device = programs.probe("device", programs.index, 10)
    row = dict(entry.split("=") for entry in device["launch_sizes"].split(","))
    kernels = workloads.kernels(page.software)
    expected = programs.answers_of_cpu([name for names in kernels.values() for name in names], 1, 40)
    given = programs.environment.get("REEL_VK_TUNING", "")

    def mean_ms(candidate: dict[str, str], names: list[str]) -> float:
        tuning = ",".join(filter(None, [given, text_of(candidate)]))
        results = list(programs.bench([*page.timing(True, 0.05), *names], 30, REEL_VK_TUNING=tuning))
        if wrong := [
            result["name"]
            for result in results
            if not agree(result["check"], expected[result["name"]]["check"])
        ]:
            raise Failure(f"wrong answers for {', '.join(wrong)}")
        return statistics.geometric_mean(result["ms"] for result in results)

    page.table("entry", "geometric mean in ms", "best")
    for entry, (families, values) in CANDIDATES.items():
        names = [name for family in families for name in kernels[family]]
        times, cells = {}, []
        for value in sorted({*map(str, values), row[entry]}, key=int):
            try:
                times[value] = mean_ms(row | {entry: value}, names)
                cells.append(f"{value}: {times[value]:.3f}")
            except Failure as failure:
                page.faults.append(f"{entry}={value}")
                cells.append(f"{value}: **{failure}**")
        row[entry] = min(
            times, key=lambda v: times[v] * (1 if v == row[entry] else LEAST_GAIN), default=row[entry]
        )
        page.row(entry, ", ".join(cells), row[entry])
    page.write(f"\nFor `VulkanOptions::launch_sizes`: `{text_of(row)}`\n")
    units = row.pop("units")
    page.write(
        f'For the table in vk/launch_sizes.cpp: `TableRow{{{device["vendor"]:#x}, {units}, "{text_of(row)}"}}`'
    )
