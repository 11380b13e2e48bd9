"""Prints `fleetplan/v1/__init__.py`. Reads a FileDescriptorSet on standard input."""

from pathlib import Path

from tools.proto_comments import read_descriptors

HEADING = '''"""The messages of the API, and the error that bad input raises.

This file and the `_pb2` modules are generated from `protos/fleetplan/v1`.
"""
'''


def main() -> None:
    modules = {"errors": ["InvalidInputError"]}
    for file in read_descriptors().file:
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
