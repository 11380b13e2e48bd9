"""Prints the field reference from the protos' comments. Reads a FileDescriptorSet on standard input."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from fleetplan import v1
from fleetplan.schema.identity import identifying
from tools.markdown import table
from tools.proto_comments import comments_in, read_descriptors

INTRODUCTION = """# Field reference

`make generate` writes this page from the comments in `protos/`.
Money is in the problem's currency. Demand is in each workload's own unit."""
# The proto files of each part of the page. Any file that is not named here is listed under "Studies".
PARTS = {
    "The problem": ("problem", "system", "source", "site", "cloud_offer", "serverless", "finance", "catalog"),
    "Workloads": ("workload", "inference", "training", "model"),
    "Deals, power and pins": ("quote", "payment", "signed", "equipment", "power", "pin"),
    "The plan": ("plan", "decisions", "capacity", "ledger", "sizing", "explanation"),
    "The service": ("planner_service", "solve"),
    "Jobs": ("job_service", "job"),
}


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    """A field's type in words, with a link if it is one of fleetplan's own."""
    name = field.type_name.rpartition(".")[2]
    if entry := next((nested for nested in message.nested_type if nested.name == name), None):
        return f"map of {type_of(entry.field[1], entry)}"
    if field.type_name.startswith(".fleetplan."):
        name = f"[{name}](#{name.lower()})"
    name = name or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return f"list of {name}" if field.label == FieldDescriptorProto.LABEL_REPEATED else name


def matching_note(message: DescriptorProto) -> str:
    """The sentence that says how an overlay matches rows of this kind, or nothing if it goes by id."""
    fields = identifying(getattr(v1, message.name).DESCRIPTOR)
    if not fields:
        return ""
    names = ", ".join(f"`{field.name}`" for field in fields)
    return f"An overlay or a setting matches a row that has no id by these fields: {names}."


def sections(file: FileDescriptorProto, comments: dict[str, str]) -> Iterator[str]:
    """The heading, text and table of each service, message and enum in one proto file."""

    def comment(*names: str) -> str:
        return comments[".".join([file.package, *names])]

    for service in file.service:
        yield f"### {service.name}\n\n{comment(service.name)}"
        methods = [(f"`{method.name}`", comment(service.name, method.name)) for method in service.method]
        yield table(("RPC", "What it does"), methods)
    for message in file.message_type:
        yield f"### {message.name}\n\n{comment(message.name)}"
        if note := matching_note(message):
            yield note
        fields = [
            (f"`{field.name}`", type_of(field, message), comment(message.name, field.name))
            for field in message.field
        ]
        if fields:
            yield table(("Field", "Type", "Meaning"), fields)
    for enum in file.enum_type:
        yield f"### {enum.name}\n\n{comment(enum.name)}"
        values = [(f"`{value.name}`", comment(enum.name, value.name)) for value in enum.value]
        yield table(("Value", "Meaning"), values)


def main() -> None:
    descriptors = read_descriptors()
    comments = comments_in(descriptors)
    files = {file.name: file for file in descriptors.file}
    listed = {"field_rule", *(name for names in PARTS.values() for name in names)}
    studies = sorted({Path(name).stem for name in files if name.startswith("fleetplan/")} - listed)
    parts = [INTRODUCTION]
    for title, names in (*PARTS.items(), ("Studies", studies)):
        parts.append(f"## {title}")
        for name in names:
            parts.extend(sections(files[f"fleetplan/v1/{name}.proto"], comments))
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
