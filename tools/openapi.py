"""Prints the OpenAPI description of the HTTP API. Reads a FileDescriptorSet on standard input."""

import json
from importlib.metadata import version
from typing import Any, TypeAlias

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from fleetplan.schema.fields import is_map, rule_of
from fleetplan.schema.tables import table_names
from tools.proto_comments import comments_in, read_descriptors

Json: TypeAlias = dict[str, Any]

TEXT: Json = {"type": "string"}
PLAIN: dict[object, Json] = {
    FieldDescriptor.TYPE_STRING: TEXT,
    FieldDescriptor.TYPE_BYTES: TEXT | {"format": "byte"},
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_INT64: TEXT | {"format": "int64"},
    "google.protobuf.Duration": TEXT | {"pattern": r"^-?\d+(\.\d+)?s$", "example": "60s"},
    "google.protobuf.Timestamp": TEXT | {"format": "date-time"},
}
ERROR_DETAIL = {
    "type": TEXT | {"description": "`google.rpc.BadRequest` or `google.rpc.RetryInfo`."},
    "value": TEXT | {"description": "The message, in protobuf's encoding and base64."},
    "debug": {"type": "object", "description": "The message as JSON: `field_violations`, or `retry_delay`."},
}
ERROR = {
    "code": TEXT | {"description": "A gRPC status code in lower case, such as `invalid_argument`."},
    "message": TEXT | {"description": "What went wrong, and what to do."},
    "details": {"type": "array", "items": {"type": "object", "properties": ERROR_DETAIL}},
}
STREAMING = (
    "Each message, in both directions, follows a byte of flags and four bytes of length, as the Connect "
    "protocol has it. The last one holds the error, if any."
)


def reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def operation(name: str, description: str, content_type: str, answer: Json, **more: Any) -> Json:
    responses = {
        "200": {"description": "The answer.", "content": {content_type: {"schema": answer}}},
        "default": {"$ref": "#/components/responses/Error"},
    }
    return {"operationId": name, "description": description, **more, "responses": responses}


def plain_paths() -> Json:
    def table_of(*names: str) -> list[Json]:
        schemas = dict.fromkeys(names, TEXT) | {"table": TEXT | {"enum": table_names()}}
        return [
            {"name": name, "in": "path", "required": True, "schema": each} for name, each in schemas.items()
        ]

    gets = {
        "/v1/jobs/{job_id}/tables/{table}.csv": operation(
            "GetTable", "One table of a job's plan.", "text/csv", TEXT, parameters=table_of("job_id")
        ),
        "/v1/projects/{project}/{version}/tables/{table}.csv": operation(
            "GetVersionTable",
            "One table of a version's plan. The version may be `approved` or `latest`.",
            "text/csv",
            TEXT,
            parameters=table_of("project", "version"),
        ),
        "/healthz": operation("GetHealth", "Fails once the server stops.", "text/plain", TEXT, security=[]),
        "/metrics": operation("GetMetrics", "Metrics for Prometheus.", "text/plain", TEXT),
        "/openapi.json": operation("GetOpenApi", "This description.", "application/json", {"type": "object"}),
    }
    return {path: {"get": get} for path, get in gets.items()}


class SchemaCollector:
    """Gathers the schemas that the RPCs reach."""

    def __init__(self, comments: dict[str, str]) -> None:
        self.comments = comments
        self.schemas: Json = {"Error": {"type": "object", "properties": ERROR}}

    def rpc(self, method: MethodDescriptor) -> Json:
        content_type = "application/json"
        description = self.comments[method.full_name]
        if method.server_streaming:
            content_type = "application/connect+json"
            description += f"\n\n{STREAMING}"
        body = {"required": True, "content": {content_type: {"schema": self.message(method.input_type)}}}
        answer = self.message(method.output_type)
        tags = [method.containing_service.name]
        return {
            "post": operation(method.name, description, content_type, answer, tags=tags, requestBody=body)
        }

    def message(self, kind: Descriptor) -> Json:
        if kind.full_name in PLAIN:
            return PLAIN[kind.full_name]
        if kind.name not in self.schemas:
            self.schemas[kind.name] = {"type": "object", "description": self.comments[kind.full_name]}
            self.schemas[kind.name]["properties"] = {field.name: self.field(field) for field in kind.fields}
        return reference(kind.name)

    def enum(self, kind: EnumDescriptor) -> Json:
        names = [value.name for value in kind.values]
        meanings = [f"- `{name}`: {self.comments[f'{kind.full_name}.{name}']}" for name in names]
        description = "\n".join([self.comments[kind.full_name], "", *meanings])
        self.schemas[kind.name] = TEXT | {"enum": names, "description": description}
        return reference(kind.name)

    def field(self, field: FieldDescriptor) -> Json:
        rule = rule_of(field)
        bounds = {}
        if rule.HasField("min"):
            bounds["minimum"] = rule.min
        if rule.HasField("max"):
            bounds["maximum"] = rule.max
        if field.message_type and is_map(field):
            value = self.value(field.message_type.fields_by_name["value"]) | bounds
            schema: Json = {"type": "object", "additionalProperties": value}
        elif field.is_repeated:
            schema = {"type": "array", "items": self.value(field) | bounds}
            if rule.max_items:
                schema["maxItems"] = rule.max_items
        else:
            schema = self.value(field) | bounds
        if "$ref" in schema:  # OpenAPI 3.0 ignores whatever stands beside a reference.
            schema = {"allOf": [schema]}
        return schema | {"description": self.comments[field.full_name]}

    def value(self, field: FieldDescriptor) -> Json:
        if field.message_type:
            return self.message(field.message_type)
        return self.enum(field.enum_type) if field.enum_type else PLAIN[field.type]


def describe(files: FileDescriptorSet) -> Json:
    collector = SchemaCollector(comments_in(files))
    pool = descriptor_pool.Default()
    services = [
        pool.FindServiceByName(f"{file.package}.{row.name}") for file in files.file for row in file.service
    ]
    rpcs = {
        f"/{service.full_name}/{rpc.name}": collector.rpc(rpc)
        for service in services
        for rpc in service.methods
    }
    error = {"description": "A failure.", "content": {"application/json": {"schema": reference("Error")}}}
    return {
        "openapi": "3.0.3",  # More tools import it than 3.1.
        "info": {"title": "fleetplan", "version": version("fleetplan")},
        "tags": [{"name": row.name, "description": collector.comments[row.full_name]} for row in services],
        "security": [{"token": []}, {"tokenAsPassword": []}, {}],
        "paths": rpcs | plain_paths(),
        "components": {
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "tokenAsPassword": {"type": "http", "scheme": "basic"},
            },
            "responses": {"Error": error},
            "schemas": dict(sorted(collector.schemas.items())),
        },
    }


if __name__ == "__main__":
    print(json.dumps(describe(read_descriptors()), indent=1))
