"""Problems and catalogs from YAML or JSON files, and plans to JSON."""

from os import PathLike

from google.protobuf import json_format
from google.protobuf.message import Message

from fleetplan.files.document import Document
from fleetplan.v1 import Catalog, Plan, Problem

__all__ = ["read_catalog", "read_problem", "to_json"]


def read_problem(path: str | PathLike[str]) -> Problem:
    """Raises InvalidInputError, with lines, if the file is malformed. Its values are checked when planned."""
    return Document(path, Problem()).checked()


def read_catalog(path: str | PathLike[str]) -> Catalog:
    """An overlay for the built-in catalog. Raises InvalidInputError, with lines, if the file is malformed."""
    return Document(path, Catalog()).checked()


def to_json(message: Message) -> str:
    """Protobuf JSON with the proto field names. A plan's zeros and empty tables are written out."""
    return json_format.MessageToJson(
        message,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=isinstance(message, Plan),
    )
