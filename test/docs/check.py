#!/usr/bin/env python3
"""Usage: check.py BUILD_FOLDER

Checks what the manual says of itself and of the tree: links, excerpts, paths, commands, settings and errors.
"""

import ast
import functools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import manual
from manual import ROOT

BUILD = Path(sys.argv[1]).resolve()
PAGES = {page.name: page for page in manual.pages()}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
LIBRARY = ["engine", "ops", "grads", "vk", "spirv", "nn", "io", "capi", "reel"]
FOLDERS = [*LIBRARY, "examples", "test", "docs", "subprojects", ".ci"]
OPTIONS = re.findall(r"^option\(\s*'([\w-]+)'", (ROOT / "meson_options.txt").read_text(), re.MULTILINE)
BUILD_OPTIONS = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
# These, rather than the build, know of the programs and suites that a build may leave out.
BUILD_FILES = "".join(
    path.read_text() for folder in ["examples", "test"] for path in (ROOT / folder).rglob("meson.build")
)


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", page.prose))


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", page.prose)]


def sources(pattern):
    return [path.read_text(encoding="utf-8") for folder in LIBRARY for path in (ROOT / folder).rglob(pattern)]


def broken_links():
    for page in PAGES.values():
        for link in links(page):
            if re.match(r"\w+:", link):
                continue
            name, _, anchor = link.partition("#")
            target = (page.path.parent / name).resolve() if name else page.path
            if not target.exists():
                yield f"{page.name}: {link} leads nowhere"
            elif anchor:
                headings = re.findall(r"^#+ (.*)", manual.Page(target).prose, re.MULTILINE)
                if anchor not in [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]:
                    yield f"{page.name}: {link} names no heading"


def unlisted_pages():
    for name in PAGES:
        if name != "README.md" and f"]({name}) |" not in PAGES["README.md"].prose:
            yield f"README.md: its table lacks {name}"


def consumers_use(block):
    title = block.text.partition("\n")[0].removeprefix("# ")
    script = (ROOT / "test/consumers/run").read_text()
    return block.page == "docs/embedding.md" and re.search(rf"\bblock {re.escape(title)}[ )]", script)


def unchecked_blocks():
    for page in PAGES.values():
        if re.search(r"^ *(```|~~~|<!--)", page.prose, re.MULTILINE):
            yield f"{page.name}: a fence or a comment is of a form that the tests do not read"
    for block in BLOCKS:
        if block.is_excerpt or block.language in ["cpp", "output", "text"]:
            continue
        if block.language == "python":
            ast.parse(block.text, block.place)
        elif block.language == "sh":
            if subprocess.run(["bash", "-n"], input=block.text, text=True, check=False).returncode != 0:
                yield f"{block.place}: this is not valid shell"
        elif not consumers_use(block):
            yield f"{block.place}: nothing runs this block of the language '{block.language}'"


def stale_excerpts():
    def packed(text):
        return "".join(text.split())

    for block in (block for block in BLOCKS if block.is_excerpt):
        _, *parts = manual.SOURCE.split(block.text)
        for name, excerpt in zip(parts[::2], parts[1::2]):
            rest = packed((ROOT / name).read_text(encoding="utf-8"))
            for piece in re.split(r"^ *(?://|#) \.\.\.$", excerpt, flags=re.MULTILINE):
                if packed(piece) not in rest:
                    yield f"{block.place}: {name} does not have\n{piece}"
                    break
                rest = rest[rest.index(packed(piece)) + len(packed(piece)) :]


def missing_paths():
    for page in PAGES.values():
        for span in spans(page):
            path = span.split()[0]
            if header := re.fullmatch(r"<(reel/[\w/]+\.h(?:pp)?)>", path):
                found = [*ROOT.glob(f"*/include/{header[1]}"), *ROOT.glob(f"*/*/include/{header[1]}")]
            elif "/" in path and path.split("/")[0] in FOLDERS and not re.search(r"[A-Z]{2}", path):
                found = [*ROOT.glob(path.rstrip("/"))]
            else:
                continue
            if not found:
                yield f"{page.name}: there is no {path}"


@functools.cache
def help_of(*command):
    wrapper = (
        shlex.split(os.environ.get("MESON_EXE_WRAPPER", "")) if BUILD in Path(command[0]).parents else []
    )
    return subprocess.run([*wrapper, *command, "--help"], capture_output=True, text=True, check=False).stdout


def flags_text(program, command):
    """The text that must have a program's flags; None if this build lacks the program."""
    if program == "./dev":
        if command == "train":
            return flags_text("build/examples/fashion-mnist", "")
        passed_to = {
            "test": ["meson", "test"],
            "bench": [sys.executable, ROOT / "test/bench/compare.py"],
            "spills": [sys.executable, ROOT / "test/vk/spills.py"],
        }
        return help_of(*passed_to.get(command, [ROOT / "dev"]))
    if program.endswith("reel-replay"):  # It has no --help.
        return (ROOT / "test/replay/main.cpp").read_text(encoding="utf-8")
    path = BUILD / program.removeprefix("build/")
    return help_of(path) if path.exists() else None


def unknown_words(line):
    options = [option["name"] for option in BUILD_OPTIONS]
    yield from (name for name in re.findall(r"-D(?:reel:)?([a-z_]+)=", line) if name not in options)
    yield from (name for name in re.findall(r"--suite ([a-z-]+)", line) if f"'{name}'" not in BUILD_FILES)

    calls = re.findall(r"(\./dev|build/(?:examples|test)/[\w-]+)(?![\w/-]) ?([a-z][\w-]*)?([^#|&;]*)", line)
    for program, command, rest in calls:
        if program == "./dev":
            if command not in ["", "help"] and not re.search(
                rf"^  {command}\b", help_of(ROOT / "dev"), re.MULTILINE
            ):
                yield command
        elif f"'{Path(program).name}'" not in BUILD_FILES:
            yield program
        for flag in re.findall(r"--(?!help)[\w-]+", rest):
            text = flags_text(program, command)
            if text is not None and not re.search(rf"{flag}(?![\w-])", text):
                yield flag


def wrong_commands():
    for page in PAGES.values():
        lines = [line for block in page.blocks if block.language == "sh" for line in block.text.splitlines()]
        for line in spans(page) + lines:
            yield from (f"{page.name}: `{line}`: there is no {word}" for word in unknown_words(line))


def unlisted_settings():
    variables = set()
    for text in sources("*.[ch]pp"):
        variables.update(re.findall(r'(?:environment|getenv)\("(\w+)"', text))
        if re.search(r"(?<!> )\b(?:environment|getenv)\([a-z]", text):  # The names are in a list nearby.
            variables.update(re.findall(r'"([A-Z]+_[A-Z_]+)"', text))
    page = PAGES["docs/settings.md"]
    for name in sorted(variables) + OPTIONS:
        if name not in spans(page):
            yield f"{page.name}: {name} is missing"
    for name in re.findall(r"^\| `(REEL_\w+)`", page.prose, re.MULTILINE):
        if name not in variables:
            yield f"{page.name}: the library does not read {name}"


def unlisted_errors():
    listed = [span.split("::")[-1] for span in spans(PAGES["docs/errors.md"])]
    for text in sources("include/**/*.hpp"):
        for name in re.findall(r"class (?:REEL_\w+ )?(\w+) : public \w*Error\b", text):
            if name not in listed:
                yield f"docs/errors.md: {name} is missing"


def main():
    checks = [broken_links, unlisted_pages, unchecked_blocks, stale_excerpts, missing_paths, wrong_commands]
    faults = [fault for check in [*checks, unlisted_settings, unlisted_errors] for fault in check()]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
