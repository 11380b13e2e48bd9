"""Runs the command in the test's own process."""

from typer.testing import CliRunner

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app


def invoke(*arguments):
    """Runs a command, which prints to the test's own streams. Raises CommandError."""
    return app(list(map(str, arguments)), standalone_mode=False)


def status_and_text(*arguments, env=None):
    """Runs a command, and gives its exit status with its output or else its error."""
    try:
        done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    except CommandError as error:
        return error.status, str(error)
    return done.exit_code, done.stdout
