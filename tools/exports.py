"""Writes `fleetplan/v1/__init__.py`. Reads a FileDescriptorSet on standard input."""

import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

HEADING = '''"""The messages of the API.

This file and the `_pb2` modules are generated from `protos/fleetplan/v1`. The others hold what every layer
must know about those messages: their field rules, period labels, errors and wording.
"""
'''


def main() -> None:
    modules = {"errors": ["InvalidInputError"]}
    for file in FileDescriptorSet.FromString(sys.stdin.buffer.read()).file:
        if file.package == "fleetplan.v1" and (stem := Path(file.name).stem) != "field_rule":
            names = [*(row.name for row in file.message_type), *(row.name for row in file.enum_type)]
            modules[f"{stem}_pb2"] = names
    print(HEADING)
    for module, names in modules.items():
        if names:
            print(f"from fleetplan.v1.{module} import {', '.join(names)}")
    print(f"\n__all__ = {[name for names in modules.values() for name in names]}")


if __name__ == "__main__":
    main()
