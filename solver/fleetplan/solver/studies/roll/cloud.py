"""Rentals that still run, and what has counted toward minimum spends."""

from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import drop_rows

_HOURS_PER_MONTH = 730


def carry_rentals(step: Step) -> None:
    problem = step.next
    currencies = {row.id: row.currency_code for row in problem.cloud_offers}
    for row, filled in step.pairs("signed_rentals"):
        row.start_period, row.last_period = filled.start_period, filled.last_period
        if not row.HasField("price_per_gpu_hour"):
            row.currency_code = row.currency_code or currencies[row.offer]
            row.price_per_gpu_hour = step.in_own_currency(filled.price_per_gpu_hour, row.currency_code)
    running = [step.index(row.last_period) >= step.now for row in problem.signed_rentals]
    ended = (row.id for row, runs in zip(problem.signed_rentals, running, strict=True) if not runs)
    step.tell("Ended, and removed from signed_rentals: {}.", ended)
    drop_rows(problem.signed_rentals, running)
    prepaid, names = {row.id: row.prepaid_fraction for row in step.filled.cloud_offers}, []
    for rental in step.taken("rentals"):
        if step.index(rental.last_period) >= step.now:
            names.append(step.new_id(rental.offer, rental.start_period))
            problem.signed_rentals.add(
                id=names[-1],
                offer=rental.offer,
                gpus=rental.gpus,
                start_period=rental.start_period,
                last_period=rental.last_period,
                price_per_gpu_hour=step.in_own_currency(rental.price_per_gpu_hour, currencies[rental.offer]),
                prepaid_fraction=prepaid[rental.offer],
                currency_code=currencies[rental.offer],
            )
    step.tell("Still running, and now in signed_rentals: {}.", names)


def carry_commitments(step: Step) -> None:
    hours = _HOURS_PER_MONTH * step.calendar.months
    bills = []  # Each rental's offer, term and bill for one period.
    for rental in step.plan.rentals:
        term = range(step.index(rental.start_period), step.index(rental.last_period) + 1)
        bills.append((rental.offer, term, rental.cost / len(term)))
    for signed in step.filled.signed_rentals:
        term = range(step.index(signed.start_period), step.index(signed.last_period) + 1)
        bills.append((signed.offer, term, signed.gpus * hours * signed.price_per_gpu_hour))
    for row, filled in step.pairs("cloud_commitments"):
        row.first_period, row.last_period = filled.first_period, filled.last_period
        counted = [
            bill
            for period in step.passed(row.first_period, row.last_period)
            for offer, term, bill in bills
            if offer in row.offers and period in term
        ]
        if step.index(row.last_period) < step.now:
            step.notes.append(f"The commitment {row.id} is settled, and removed.")
        elif counted:
            spent = filled.spent + sum(counted)
            row.spent, row.avoidable = step.in_own_currency(spent, row.currency_code), False
            step.notes.append(
                f"{step.money(spent)} has counted toward the {step.money(filled.min_spend)} of {row.id}."
            )
    table = step.next.cloud_commitments
    drop_rows(table, [step.index(row.last_period) >= step.now for row in table])
