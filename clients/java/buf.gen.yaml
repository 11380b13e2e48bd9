version: v2
clean: true
managed:
  enabled: true
  disable:
    - path: google
  override:
    - file_option: java_package
      value: fleetplan.v1
plugins:
  - protoc_builtin: java
    out: gen
  - local: grpc_java_plugin
    out: gen
