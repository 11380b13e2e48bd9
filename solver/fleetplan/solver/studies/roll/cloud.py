"""Rentals that still run, and what has counted toward minimum spends."""

from fleetplan.schema.fields import keep_rows
from fleetplan.solver.inputs.resolve.inputs import HOURS_PER_MONTH
from fleetplan.solver.studies.roll.state import Roll


def carry_rentals(roll: Roll) -> None:
    problem = roll.next
    currencies = {row.id: row.currency_code for row in problem.cloud_offers}
    for row, filled in roll.pairs("signed_rentals"):
        row.start_period, row.last_period = filled.start_period, filled.last_period
        if not row.HasField("price_per_gpu_hour"):
            row.currency_code = row.currency_code or currencies[row.offer]
            row.price_per_gpu_hour = roll.in_own_currency(filled.price_per_gpu_hour, row.currency_code)
    running = [roll.index(row.last_period) >= roll.now for row in problem.signed_rentals]
    ended = (row.id for row, runs in zip(problem.signed_rentals, running, strict=True) if not runs)
    roll.tell("Ended, and removed from signed_rentals: {}.", ended)
    keep_rows(problem.signed_rentals, running)
    prepaid = {row.id: row.prepaid_fraction for row in roll.filled.cloud_offers}
    names = []
    for rental in roll.taken("rentals"):
        if roll.index(rental.last_period) >= roll.now:
            names.append(roll.new_id(rental.offer, rental.start_period))
            problem.signed_rentals.add(
                id=names[-1],
                offer=rental.offer,
                gpus=rental.gpus,
                start_period=rental.start_period,
                last_period=rental.last_period,
                price_per_gpu_hour=roll.in_own_currency(rental.price_per_gpu_hour, currencies[rental.offer]),
                prepaid_fraction=prepaid[rental.offer],
                currency_code=currencies[rental.offer],
            )
    roll.tell("Still running, and now in signed_rentals: {}.", names)


def carry_commitments(roll: Roll) -> None:
    hours = HOURS_PER_MONTH * roll.calendar.months
    bills = []  # Each rental's offer, term and bill for one period.
    for rental in roll.plan.rentals:
        term = range(roll.index(rental.start_period), roll.index(rental.last_period) + 1)
        bills.append((rental.offer, term, rental.cost / len(term)))
    for signed in roll.filled.signed_rentals:
        term = range(roll.index(signed.start_period), roll.index(signed.last_period) + 1)
        bills.append((signed.offer, term, signed.gpus * hours * signed.price_per_gpu_hour))
    for row, filled in roll.pairs("cloud_commitments"):
        row.first_period, row.last_period = filled.first_period, filled.last_period
        counted = [
            bill
            for period in roll.passed(row.first_period, row.last_period)
            for offer, term, bill in bills
            if offer in row.offers and period in term
        ]
        if roll.index(row.last_period) < roll.now:
            roll.notes.append(f"The commitment {row.id} is settled, and removed.")
        elif counted:
            spent = filled.spent + sum(counted)
            row.spent = roll.in_own_currency(spent, row.currency_code)
            row.avoidable = False
            roll.notes.append(
                f"{roll.money(spent)} has counted toward the {roll.money(filled.min_spend)} of {row.id}."
            )
    table = roll.next.cloud_commitments
    keep_rows(table, [roll.index(row.last_period) >= roll.now for row in table])
