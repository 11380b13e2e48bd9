"""Checks that the replicas in each place fit its NVLink domains, with the gaps that some sizes leave."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from fleetplan.solver.audit.estate import Estate, usable_gpus
from fleetplan.solver.audit.facts import GPU_TOLERANCE, Facts, Violation
from fleetplan.v1 import Allocation


def check_domains(facts: Facts, estate: Estate, rows: Sequence[Allocation]) -> Iterator[Violation]:
    by_place: defaultdict[tuple[str, str, str, str, str], list[Allocation]] = defaultdict(list)
    for row in rows:
        by_place[row.period, row.block, row.system, row.site, row.offer].append(row)
    for (label, block, system, site, offer), here in by_place.items():
        if not (domain := facts.systems[system].nvlink_domain_gpus):
            continue
        large: Counter[int] = Counter()  # Replicas by their size.
        others: Counter[int] = Counter()
        for row in here:
            size = row.gpus_per_replica
            is_on_menu = (system, size) in facts.menus[row.workload]
            (large if is_on_menu and domain / 2 < size < domain else others)[size] += row.replicas
        installed = usable_gpus(facts, estate, facts.period_of[label], block, (system, site, offer))
        if site:
            installed /= 1 - facts.problem.policy.spare_fraction
        if large and not _fit(large, others, installed + GPU_TOLERANCE, domain):
            description = (
                f"The replicas on {system} in {site or offer} do not fit its NVLink domains in {label}, "
                f"where one of {max(large)} GPUs takes most of a domain of {domain}."
            )
            yield Violation("replica_sizes", description)
        elif site and facts.systems[system].gpus_per_unit % domain == 0:
            serving = [row for row in here if row.workload not in facts.runs]
            yield from _check_uneven_sizes(serving, round(installed / domain), domain)


def _check_uneven_sizes(rows: Sequence[Allocation], domains: int, domain: int) -> Iterator[Violation]:
    """Checks that a site has room for each size that does not divide its domains, beside larger replicas."""
    for size in sorted({row.gpus_per_replica for row in rows}):
        if 0 < size < domain and domain % size:
            each = domain // size
            wanted = 0
            for row in rows:
                whole_domains, rest = divmod(row.gpus_per_replica, domain)
                wanted += row.replicas * (whole_domains * each + rest // size)
            if wanted > each * domains:
                first = rows[0]
                description = (
                    f"The replicas on {first.system} in {first.site} do not fit its NVLink domains in "
                    f"{first.period}, where a domain of {domain} holds only {each} of {size} GPUs."
                )
                yield Violation("nvlink_domain_gpus", description)


def _fit(large: Counter[int], others: Counter[int], gpus: float, domain: int) -> bool:
    """Whether each large replica has a domain, and each size of the others has room in what is left."""
    untouched = gpus - large.total() * domain
    for size in others:
        if size and domain % size == 0:
            beside_large = sum((domain - taken) // size * count for taken, count in large.items())
            wanted = sum(other // size * count for other, count in others.items())
            if wanted > beside_large + untouched // size:
                return False
    return untouched >= 0
