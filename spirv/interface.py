"""Turns what preprocessed shaders declare into the C++ structs that their launchers fill.

Each source file that declares anything becomes a struct, with a member for each tensor, parameter and
specialization constant, in the order of the declarations. The members' types are those of vk/arguments.hpp. An
included file is a member of its includer's struct, unless it ends the includer: then it is the next argument of
the launch. Preprocessed GLSL is read because SPIR-V keeps neither the file of a declaration nor the order of
constants.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

# vk/launch.cpp itself fills in what these files declare.
PRELUDE = "common::Kernel"
ENDINGS = {"common::Store": "store", "common::Fold": "fold"}


class ShaderError(Exception):
    """A declaration that cannot be put into a struct."""


@dataclass
class File:
    """A source file. Its items are the files that it includes and its top-level statements."""

    path: PurePath
    items: list["File | str"] = field(default_factory=list)

    @property
    def scope(self) -> str:
        return "" if self.path.suffix == ".comp" else "common::"

    @property
    def struct(self) -> str:
        return self.scope + camel_case(self.path.stem)


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def parse(text: str) -> File:
    """The tree of includes. Statements have one space between tokens, whatever the version of glslang."""
    markers = re.findall(r'^\s*#line (\d+) "(.*)"', text, re.MULTILINE)
    stack = [File(PurePath(markers[-1][1]))]  # The last marker returns to the shader itself.
    pieces = re.split(r'^\s*#line \d+ ".*"', text, flags=re.MULTILINE)
    tokens: list[str] = []
    depth = 0
    for (line, path), piece in zip([("", ""), *markers], pieces):
        if line == "1":
            included = File(PurePath(path))
            stack[-1].items.append(included)
            stack.append(included)
        elif line:
            stack.pop()
        for token in re.findall(r"\w+|==|\S", re.sub(r"^\s*#.*", "", piece, flags=re.MULTILINE)):
            tokens.append(token)
            depth += (token == "{") - (token == "}")
            if depth == 0 and token in (";", "}"):
                stack[-1].items.append(" ".join(tokens))
                tokens = []
    return stack[0]


class Interfaces:
    """The C++ definitions that all shaders so far need. Each comes after those that it uses."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def module_type(self, text: str) -> str:
        structs = list(Shader(self).structs(parse(text)))
        ending = ENDINGS[structs.pop()] if structs and structs[-1] in ENDINGS else "none"
        return f"vk::Module<{', '.join([f'vk::Ending::{ending}', *structs])}>"

    def define(self, name: str, code: str) -> None:
        if self.definitions.setdefault(name, code) != code:
            raise ShaderError(f"{name} differs between shaders; give what differs an include file of its own")

    def define_struct(self, name: str, members: dict[str, str]) -> None:
        scope, _, own_name = name.rpartition("::")
        fields = "".join(f"  {type_} {member};\n" for member, type_ in members.items())
        adds = " ".join(f"encoder.add(this->{member});" for member in members)
        code = f"struct {own_name} {{\n{fields}  void add_to(auto& encoder) const {{ {adds} }}\n}};"
        self.define(name, f"namespace {scope} {{\n{code}\n}}" if scope else code)

    def define_number(self, name: str, value: str) -> None:
        self.define(name, f"inline constexpr std::size_t {name} = {value};")


class Shader:
    """Reads one shader."""

    def __init__(self, interfaces: Interfaces) -> None:
        self.interfaces = interfaces
        # The members of each GLSL struct, and the C++ struct of each X_parameter() that only constructs one.
        self.glsl_structs: dict[str, list[str]] = {}
        self.composites: dict[str, str] = {}
        self.bindings: set[str] = set()

    def structs(self, file: File) -> Iterator[str]:
        """Defines and names the struct of `file`, and then those of the file that it ends in."""
        ending = file.items[-1] if file.items and isinstance(file.items[-1], File) else None
        members = self.members(file, file.items[:-1] if ending else file.items)
        if members:
            self.interfaces.define_struct(file.struct, members)
            yield file.struct
        if ending:
            yield from self.structs(ending)

    def members(self, file: File, items: list["File | str"]) -> dict[str, str]:
        members: dict[str, str] = {}
        # The storage blocks that no tensor has claimed yet: the name and the access of each binding.
        blocks: dict[str, tuple[str, str]] = {}
        for item in items:
            if isinstance(item, File):
                for struct in self.structs(item):
                    name = "_".join(re.findall("[A-Z][^A-Z]*", struct)).lower()
                    if name in members or struct in ENDINGS:
                        raise ShaderError(
                            f"{file.path.name} cannot have {item.path.name} as its member {name}"
                        )
                    members[name] = struct
            elif found := re.match(r"layout \( binding = (\d+) \) (?:(\w+) )?buffer (\w+) \{", item):
                blocks.setdefault(found[1], (found[3], "Input" if found[2] == "readonly" else "Output"))
            elif found := re.match(r"layout \( constant_id = (\d+) \) const (bool|uint) (\w+) =", item):
                if file.struct == PRELUDE:
                    self.interfaces.define_number(f"{found[3]}_constant", found[1])
                else:
                    members[found[3]] = f"vk::argument::{camel_case(found[2])}Constant<{found[1]}>"
            elif re.match(r"layout .*\b(binding|constant_id)\b", item):
                raise ShaderError(f"expected a storage buffer, or a bool or uint constant, in: {item}")
            elif blocks and (found := re.fullmatch(r"uint (\w+)_at = uint_parameter \( \) ;", item)):
                binding, (_, access) = blocks.popitem()
                members[found[1]] = f"vk::argument::{access}<{self.claim(binding)}>"
            elif "{" in item:
                self.read_definition(file, item)
            elif file.struct != PRELUDE:
                self.read_parameters(item, members)
        for binding, (block, _) in blocks.items():
            if not file.scope:
                raise ShaderError(f"no `uint NAME_at = uint_parameter();` follows the buffer {block}")
            self.interfaces.define_number(f"{block.lower()}_binding", self.claim(binding))
        return members

    def claim(self, binding: str) -> str:
        if binding in self.bindings:
            raise ShaderError(f"binding {binding} is declared twice")
        self.bindings.add(binding)
        return binding

    def parameter_type(self, kind: str) -> str:
        return self.composites.get(kind, f"vk::argument::{camel_case(kind)}")

    def read_definition(self, file: File, statement: str) -> None:
        """Of a struct or a function."""
        if found := re.match(r"struct (\w+) \{", statement):
            self.glsl_structs[found[1]] = re.findall(r"(\w+) [,;]", statement)
        elif found := re.fullmatch(r"(\w+) (\w+)_parameter \( \) \{ return \1 \( (.*) \) ; \}", statement):
            values = zip(self.glsl_structs[found[1]], found[3].split(" , "))
            calls = {name: re.fullmatch(r"(\w+)_parameter \( \)|\d+", value) for name, value in values}
            if not all(calls.values()):
                raise ShaderError(f"expected only parameters and numbers in: {statement}")
            members = {name: self.parameter_type(call[1]) for name, call in calls.items() if call and call[1]}
            self.composites[found[2]] = file.scope + found[1]
            self.interfaces.define_struct(file.scope + found[1], members)
        elif re.search(r"_parameter \(|\bcursor\b", statement) and not re.match(
            r"\w+ \w+_parameter ", statement
        ):
            raise ShaderError(
                f"only a global or a NAME_parameter() may read parameters, in: {statement[:60]}"
            )

    def read_parameters(self, statement: str, members: dict[str, str]) -> None:
        """Of a declaration of globals."""
        if re.search(r"[?&|].*_parameter \(|\bcursor\b|\] = .*_parameter \(", statement):
            raise ShaderError(f"cannot tell which parameters are read in: {statement}")
        _, *declarators = re.split(r"(\w+) = ", statement)
        for name, value in zip(declarators[::2], declarators[1::2]):
            kinds = re.findall(r"(\w+)_parameter \(", value)
            if len(set(kinds)) > 1:
                raise ShaderError(f"{name} reads parameters of several types")
            # WALK and INDEX_INPUT each make two declarations, which are one member.
            if walk := re.match(r"walk_parameter \( (\w+) , (\d+) \)", value):
                members[name] = members.pop(walk[1]).replace("UintConstant<", f"Walk<{walk[2]}, ")
            elif name.endswith("_wide") and (stem := name.removesuffix("_wide")) + "_word" in members:
                members[stem] = members.pop(stem + "_word").replace("Input", "Indices")
            elif len(kinds) > 1:
                members[name] = f"std::array<{self.parameter_type(kinds[0])}, {len(kinds)}>"
            elif kinds:
                members[name] = self.parameter_type(kinds[0])
