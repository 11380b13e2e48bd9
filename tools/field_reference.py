"""Prints the field reference from the protos' comments. Reads a FileDescriptorSet on standard input."""

import sys
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

PARTS = {
    "The problem": ("problem", "system", "source", "site", "cloud_offer", "serverless", "finance", "catalog"),
    "Workloads": ("workload", "inference", "training", "model"),
    "Deals, power and pins": ("quote", "payment", "signed", "equipment", "power", "pin"),
    "The plan": ("plan", "decisions", "capacity", "ledger", "sizing", "explanation"),
    "The service": ("planner_service", "solve"),
    "Jobs": ("job_service", "job"),
}
# Where comments sit in a file's source info, by the field numbers of descriptor.proto.
MESSAGE, ENUM, SERVICE, MEMBER = 4, 5, 6, 2


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    name = field.type_name.rpartition(".")[2]
    if entry := next((nested for nested in message.nested_type if nested.name == name), None):
        return f"map of {type_of(entry.field[1], entry)}"
    if field.type_name.startswith(".fleetplan."):
        name = f"[{name}](#{name.lower()})"
    name = name or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return f"list of {name}" if field.label == FieldDescriptorProto.LABEL_REPEATED else name


def sections(file: FileDescriptorProto) -> Iterator[str]:
    comments = {
        tuple(at.path): " ".join(at.leading_comments.split()) for at in file.source_code_info.location
    }

    def section(
        name: str, path: tuple[int, int], header: tuple[str, ...], rows: list[tuple[str, ...]]
    ) -> str:
        described = [(*row, comments[*path, MEMBER, index]) for index, row in enumerate(rows)]
        lines = [f"| {' | '.join(row)} |\n" for row in (header, ("---",) * len(header), *described)]
        return f"### {name}\n\n{comments[path]}\n" + ("\n" + "".join(lines) if rows else "")

    for index, service in enumerate(file.service):
        rows: list[tuple[str, ...]] = [(f"`{method.name}`",) for method in service.method]
        yield section(service.name, (SERVICE, index), ("RPC", "What it does"), rows)
    for index, message in enumerate(file.message_type):
        rows = [(f"`{field.name}`", type_of(field, message)) for field in message.field]
        yield section(message.name, (MESSAGE, index), ("Field", "Type", "Meaning"), rows)
    for index, enum in enumerate(file.enum_type):
        yield section(
            enum.name, (ENUM, index), ("Value", "Meaning"), [(f"`{row.name}`",) for row in enum.value]
        )


def main() -> None:
    files = {file.name: file for file in FileDescriptorSet.FromString(sys.stdin.buffer.read()).file}
    print("# Field reference\n\n`make generate` writes this page from the comments in `protos/`.")
    print("Money is in the problem's currency. Demand is in each workload's own unit.")
    listed = {"field_rule", *(name for names in PARTS.values() for name in names)}
    studies = sorted({Path(name).stem for name in files if name.startswith("fleetplan/")} - listed)
    for title, names in (*PARTS.items(), ("Studies", studies)):
        print(f"\n## {title}")
        for name in names:
            for text in sections(files[f"fleetplan/v1/{name}.proto"]):
                print("\n" + text, end="")


if __name__ == "__main__":
    main()
