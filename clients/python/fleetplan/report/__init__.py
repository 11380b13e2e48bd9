"""An answer, which is a plan or any study's response, as people read it.

`fleetplan.report.text_of(answer, details=False)` gives what a command prints.
"""

from fleetplan.report.answers import text_of

__all__ = ["text_of"]
