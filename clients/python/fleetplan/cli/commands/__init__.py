"""One module for each command, which holds its flags and its body.

Every module here is loaded at each start, even for `--help`. So a command imports what is slow to load (the
messages, the file readers, the solver and gRPC) inside its `run`.
"""
