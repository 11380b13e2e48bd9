"""The transports that carry the services: gRPC, and JSON over HTTP."""
