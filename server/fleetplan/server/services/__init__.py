"""The handlers of the RPCs, which know no transport."""
