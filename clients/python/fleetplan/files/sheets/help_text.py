"""Help text for sheets. It is the protos' own comments, which the generated stubs carry as docstrings."""

import ast
import re
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import PurePosixPath

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.files.sheets.layout import SheetLayout, Topic
from fleetplan.schema.fields import short_name

HELP = "help"
INTRODUCTION = (
    "Every sheet and column that a problem may have. Add the ones that you need.",
    "A series is one value in its column, or a sheet of its name with a column for each period.",
    "Cells may say $3.2M, 70% or 1.5 MW. A blank takes the default. Lists are written as a; b; c.",
    "A sheet, column or row that starts with # is left out, and so is a sheet or column named notes.",
)


def comment_of(field: FieldDescriptor) -> str:
    """A field's comment in its proto, with each choice by its short name."""
    assert field.containing_type
    comment = _comments(field.containing_type.file.name).get((field.containing_type.name, field.name), "")
    if enum := field.enum_type:
        for value in enum.values:
            comment = re.sub(rf"\b{value.name}\b", short_name(enum, value.number), comment)
    return comment


def about(topic: Topic) -> str:
    """The line under a sheet's title."""
    if topic.column:
        return comment_of(topic.column.field).partition(" A series.")[0].partition(" Unit: ")[0]
    if topic.table.parent is None:
        return "What holds for the whole plan. A blank takes the default."
    row = topic.table.descriptor
    return _comments(row.file.name).get((row.name, ""), "")


def summary_of(field: FieldDescriptor) -> str:
    """The first sentence of a field's comment, and what a blank means."""
    comment = comment_of(field)
    ending = re.search(r"Required\.|Default: .*?\.(?= |$)", comment)
    sentence = re.split(r"(?<=\.) ", comment)[0]
    return f"{sentence} {ending[0]}" if ending else sentence


def help_lines(layout: SheetLayout) -> list[list[str]]:
    return [["sheet", "column", "meaning"]] + [
        [layout.names[Topic(table)], column.name, comment_of(column.field)]
        for table in layout.tables
        for column in table.columns
    ]


@cache
def _comments(proto: str) -> dict[tuple[str, str], str]:
    """A proto file's comments by message and field. A message's own is under an empty field name."""
    stub = files("fleetplan.v1").joinpath(f"{PurePosixPath(proto).stem}_pb2.pyi")
    comments = {}
    for message in ast.walk(ast.parse(stub.read_text("utf-8") if stub.is_file() else "")):
        if isinstance(message, ast.ClassDef):
            comments[message.name, ""] = ast.get_docstring(message) or ""
            for member, after in pairwise([*message.body, None]):
                match member, after:
                    case ast.FunctionDef(name=name) as getter, _:
                        comments[message.name, name] = ast.get_docstring(getter) or ""
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        comments[message.name, name] = text
    return {key: " ".join(text.replace("`", "").split()) for key, text in comments.items()}
