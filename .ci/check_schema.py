"""Compares the declaration of the .tflite format with the schema in LiteRT's wheel.

Usage: check_schema.py DECLARATION_FOLDER SCHEMA_PY_GENERATED

Each side is read as text and turned into a set of facts, such as "pool2doptions slot 1 strideW:
int32 = 0". The two sets must be equal, so a line that this script cannot parse fails the check too.
The wheel does not say which enum a field holds, so such a field is compared by its integer type.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The schema's names for the types that the declaration calls something shorter.
RENAMED = {
    "Activation": "ActivationFunctionType",
    "BuiltinOp": "BuiltinOperator",
    "WeightsFormat": "FullyConnectedOptionsWeightsFormat",
}
# The wheel leaves out deprecated fields. Results files still show these two.
DEPRECATED = {
    "resizebilinearoptions slot 0 newHeight: int32 = 0",
    "resizebilinearoptions slot 1 newWidth: int32 = 0",
}
SCALARS = {
    "bool": "bool",
    "f32": "float32",
    "String": "string",
    "Option<usize>": "int32",
    "SubgraphIndex": "int32",
    "SubgraphIndex<u32>": "uint32",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
# The declaration has one union of options, where the tags of the second count on from this.
SECOND_UNION = 256


def type_name(name: str) -> str:
    """Case is ignored, because Rust spells Conv2DOptions as Conv2dOptions."""
    return RENAMED.get(name, name).lower()


def field_fact(table: str, slot: int, name: str, kind: str, default: str) -> str:
    return f"{type_name(table)} slot {slot} {name}: {kind} = {float(default):g}"


@dataclass
class Declaration:
    """The text inside each of the declaration's macros."""

    enums: str
    unions: str
    tables: str

    @classmethod
    def read(cls, folder: Path) -> "Declaration":
        text = "\n".join(file.read_text() for file in sorted(folder.glob("*.rs")))
        text = re.sub(r"//.*", "", text).replace("r#", "")

        def inside(macro: str) -> str:
            return "".join(re.findall(rf"(?ms)^(?:{macro})! {{(.*?)^}}", text))

        return cls(inside("enums"), inside("unions"), inside("tables|layouts"))

    def facts(self) -> Iterator[str]:
        for name, values in re.findall(r"(\w+): [^{]*{([^}]*)}", self.enums):
            for number, spelling in re.findall(r"(\d+) \w+ (\w+)", values):
                yield f"{type_name(name)} value {number} {spelling.lower()}"
        for name, members in re.findall(r"(?ms)^    (\w+) {(.*?)^    }", self.unions):
            for tag, member in re.findall(r"(\d+) (\w+) {", members):
                is_second, number = divmod(int(tag), SECOND_UNION)
                union = type_name(name) + ("2" if is_second else "")
                yield f"{union} value 0 none"
                yield f"{union} value {number} {type_name(member)}"
        for table, fields in re.findall(r"(\w+) {([^{}]*)}", self.tables + self.unions):
            yield f"{type_name(table)} is a table"
            for slot, name, kind, default in re.findall(
                r"(\d+) (\w+): ([\w<>]+)(?: = ([^,\s]+))?", fields
            ):
                name = re.sub(r"_(.)", lambda letter: letter[1].upper(), name)
                stored = self.stored_type(kind)
                yield field_fact(table, int(slot), name, stored, self.number(default))
                if stored == "union":
                    yield field_fact(table, int(slot) - 1, name + "Type", "uint8", "0")

    def stored_type(self, kind: str) -> str:
        if kind in SCALARS:
            return SCALARS[kind]
        if wrapped := re.fullmatch(r"(Option|Box|Vec)<(.*)>", kind):
            inner = self.stored_type(wrapped[2])
            return f"[{inner}]" if wrapped[1] == "Vec" else inner
        if enum := re.search(rf"\b{kind}: (\w+)", self.enums):
            return SCALARS[enum[1]]
        is_union = re.search(rf"(?m)^    {kind} {{", self.unions)
        return "union" if is_union else type_name(kind)

    def number(self, default: str) -> str:
        """The number that a file would hold for a default."""
        if variant := re.fullmatch(r"(\w+)::(\w+)", default):
            pattern = rf"\b{variant[1]}: [^}}]*?(\d+) {variant[2]} "
            return str(re.findall(pattern, self.enums)[0])
        spelled = {"": "0", "true": "1", "Some(0)": "0", "None": "-1"}
        return spelled.get(default, default)


def wheel_facts(source: str) -> Iterator[str]:
    classes = dict(
        re.findall(r"(?ms)^class (\w+)\(object\):\n(.*?)(?=^\S)", source + "\n.")
    )
    for name, body in classes.items():
        for spelling, number in re.findall(r"(?m)^    (\w+) = (-?\d+)$", body):
            yield f"{type_name(name)} value {number} {spelling.lower()}"
    for table in re.findall(r"(?m)^def (\w+)Start\(builder\):", source):
        yield f"{type_name(table)} is a table"
        adder = rf"def {table}Add(\w+)\(builder, (\w+)\):\s+builder.Prepend(\w+)Slot\((\d+), .*, (\S+)\)"
        for getter, name, kind, slot, default in re.findall(adder, source):
            if kind == "UOffsetTRelative":
                kind = pointed_type(classes[table], getter)
            yield field_fact(table, int(slot), name, kind.lower(), default)


def pointed_type(methods: str, getter: str) -> str:
    """What an offset leads to, judging by the method that reads it."""
    arguments, body = re.findall(
        rf"(?s)def {getter}\((.*?)\):(.*?)(?:\n\n|$)", methods
    )[0]
    if "_tab.Union(" in body:
        return "union"
    if "_tab.String(" in body:
        return "string"
    [(table, scalar)] = re.findall(
        r"obj = (\w+)\(\)|_tab.Get\([\w.]*\.(\w+)Flags", body
    )
    return f"[{table or scalar}]" if arguments == "self, j" else str(table)


def main(folder: str, schema: str) -> int:
    declared = set(Declaration.read(Path(folder)).facts())
    expected = set(wheel_facts(Path(schema).read_text())) | DEPRECATED
    for fact in sorted(declared ^ expected):
        side = "the declaration" if fact in declared else "the wheel"
        print(f"only {side} has: {fact}")
    print(
        f"{len(declared & expected)} of the wheel's {len(expected)} facts are declared"
    )
    return int(declared != expected)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
