#!/usr/bin/env python3
"""Usage: extract.py [FOLDER]

Lists the manual's pages, the executables that its samples make, and the samples, for meson.build. With FOLDER,
writes each executable's source there instead.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import manual

# What a build may lack, and how code shows that it needs it.
NEEDS = {"mpi": r"\bmpi::", "vulkan": r"\bvulkan::|\bmake_vulkan_device\("}
# A line that starts a definition which C++ does not allow in a function, or not in full.
DEFINITION = re.compile(
    r"(struct|class|template|extern)\b|namespace \w* ?\{|[\w:<>,&* ]+[ &*]\w+\([^\[]*\)( noexcept)? \{"
)


def needs(sample):
    return [need for need, pattern in NEEDS.items() if re.search(pattern, sample.text)]


def executable(sample):
    """A program is built as it stands. Pages with the same needs share one translation unit, to save time."""
    return sample.name if sample.is_program else "-".join(["pages", *needs(sample)])


def located(block):
    for number, line in enumerate(block.text.splitlines(), block.line):
        yield f'#line {number} "{block.page}"\n', line


def place_lines(block):
    """Gives each line with where it belongs: in the file, in the page's namespace, or in its function."""
    defining = False
    for mark, line in located(block):
        defining = defining or DEFINITION.match(line) is not None
        yield "file" if line.startswith("#include") else "namespace" if defining else "function", mark + line
        if re.match(r"(\S.*)?\};? *(//.*)?$", line):
            defining = False


def pages_source(samples):
    """Each block opens a scope within that of the one before, so it can use earlier names or declare them anew."""
    includes, namespaces, calls = ['#include "context.hpp"'], [], []
    for sample in samples:
        lines = {"file": includes, "namespace": [], "function": []}
        for block in sample.code:
            lines["function"].append("{")
            for place, line in place_lines(block):
                lines[place].append(line)
        name = "page_" + sample.name.replace("-", "_")
        namespaces += [f"namespace {name} {{", *lines["namespace"], "void run_page() {", *lines["function"]]
        namespaces.append("}" * (len(sample.code) + 2))
        calls.append(f'if (page == "{sample.name}") return {name}::run_page(), 0;')
    main = ["int main(int, char** argv) {", "const std::string_view page = argv[1];", *calls, "return 2; }"]
    return "\n".join(includes + namespaces + main) + "\n"


def program_source(sample):
    block = sample.code[0]
    return f'#line {block.line} "{block.page}"\n{block.text}'


def main():
    executables = defaultdict(list)
    for sample in manual.samples():
        executables[executable(sample)].append(sample)

    if len(sys.argv) == 1:
        for page in manual.pages():
            print("page", page.name)
        for name, samples in executables.items():
            first = samples[0]
            io = not first.is_program or "<reel/io" in first.text
            traits = ["program" if first.is_program else "fragments", *needs(first), *["io"] * io]
            print("executable", name, ",".join(traits), ",".join(sample.name for sample in samples))
        return

    for name, samples in executables.items():
        text = program_source(samples[0]) if samples[0].is_program else pages_source(samples)
        path = Path(sys.argv[1]) / f"{name}.cpp"
        if (
            not path.exists() or path.read_text(encoding="utf-8") != text
        ):  # Else it need not be compiled again.
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
