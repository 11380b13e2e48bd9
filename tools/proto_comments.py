"""Reads the comments of the protos, for the tools that publish them."""

import sys
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from tools.markdown import paragraphs

# A comment is found by a path of field numbers from descriptor.proto. The fields of a message, the values of
# an enum and the methods of a service all have this one.
MEMBER_FIELD_NUMBER = 2


def read_descriptors() -> FileDescriptorSet:
    """The descriptors on standard input, as `buf build --as-file-descriptor-set` writes them."""
    return FileDescriptorSet.FromString(sys.stdin.buffer.read())


def comments_in(files: FileDescriptorSet) -> dict[str, str]:
    """The comment on each message, enum and service and on each of their members, by its full name."""
    comments = {}
    for file in files.file:
        by_path = {tuple(place.path): place.leading_comments for place in file.source_code_info.location}
        kinds: list[tuple[int, Any, str]] = [
            (FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, file.message_type, "field"),
            (FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER, file.enum_type, "value"),
            (FileDescriptorProto.SERVICE_FIELD_NUMBER, file.service, "method"),
        ]
        for kind_number, definitions, members in kinds:
            for index, definition in enumerate(definitions):
                name = f"{file.package}.{definition.name}"
                comments[name] = paragraphs(by_path.get((kind_number, index), ""))
                for member_index, member in enumerate(getattr(definition, members)):
                    path = (kind_number, index, MEMBER_FIELD_NUMBER, member_index)
                    comments[f"{name}.{member.name}"] = paragraphs(by_path.get(path, ""))
    return comments
