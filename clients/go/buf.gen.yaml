version: v2
clean: true
managed:
  enabled: true
  disable:
    - path: google
  override:
    - file_option: go_package_prefix
      value: fleetplan/gen
plugins:
  - local: protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen
    opt: paths=source_relative
