"""The first stage: a problem is validated, its defaults are filled in, and its rates are derived."""
