"""Reads the README and the pages of docs/. docs/contributing.md says how their samples are written."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A fenced block, or a comment with C++ that a sample takes for granted or that checks what it did.
BLOCK = re.compile(
    r"^(?P<indent> *)```(?P<language>[^\n]*)\n(?P<shown>.*?)^(?P=indent)```$|^ *<!-- test:(?P<hidden>.*?)-->$",
    re.MULTILINE | re.DOTALL,
)
SOURCE = re.compile(r"^(?://|#) From (\S+)\n", re.MULTILINE)


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    @property
    def place(self):
        return f"{self.page}:{self.line}"

    @property
    def is_excerpt(self):
        return SOURCE.match(self.text) is not None

    @property
    def is_program(self):
        return re.search(r"^int main\(", self.text, re.MULTILINE) is not None


@dataclass
class Page:
    path: Path

    @property
    def name(self):
        return self.path.relative_to(ROOT).as_posix()

    @cached_property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    @cached_property
    def prose(self):
        return BLOCK.sub("", self.text)

    @cached_property
    def blocks(self):
        blocks = []
        for match in BLOCK.finditer(self.text):
            part = "shown" if match["hidden"] is None else "hidden"
            line = self.text.count("\n", 0, match.start(part)) + 1
            language = match["language"] if part == "shown" else "cpp"
            blocks.append(Block(self.name, line, language, textwrap.dedent(match[part])))
        return blocks


@dataclass
class Sample:
    """What runs as one process: a whole program, or all the other C++ of a page, in order."""

    name: str
    page: Page
    code: list
    outputs: list

    @property
    def is_program(self):
        return self.code[0].is_program

    @property
    def text(self):
        return "\n".join(block.text for block in self.code)


def pages():
    return [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]]


def samples():
    for page in pages():
        stem = page.name.removeprefix("docs/").removesuffix(".md").replace("/", "-").lower()
        fragments = Sample(stem, page, [], [])
        programs = []
        last = fragments
        for block in page.blocks:
            if block.language == "output":
                last.outputs.append(block)
            elif block.language == "cpp" and not block.is_excerpt:
                if block.is_program:
                    programs.append(Sample(f"{stem}-program-{len(programs) + 1}", page, [], []))
                last = programs[-1] if block.is_program else fragments
                last.code.append(block)
        yield from programs
        if fragments.code or fragments.outputs:
            yield fragments
