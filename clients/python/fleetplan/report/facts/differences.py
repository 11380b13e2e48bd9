"""The words for a difference in cost, and for one that the proven gaps leave open."""

from fleetplan.schema.words import money

NOT_SETTLED, NO_DIFFERENCE = "not settled", "no difference"


def signed(amount: float | None, currency: str) -> str:
    return "" if amount is None else ("+" if round(amount) > 0 else "") + money(round(amount), currency)


def span(least: float | None, most: float | None, currency: str) -> str:
    """A range such as `-$20 to +$5`. None is an end that is unknown."""
    return f"{signed(least, currency) or '?'} to {signed(most, currency) or '?'}"


def around_zero(least: float | None, most: float | None) -> str:
    """The verdict on a range that holds 0. Only one that holds nothing else is no difference."""
    is_zero = least is not None and most is not None and round(least) == round(most) == 0
    return NO_DIFFERENCE if is_zero else NOT_SETTLED
