"""What a server counts, for Prometheus. No label holds a caller's name or text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.calls = Counter(
            "fleetplan_calls", "Calls that have ended.", ["method", "transport", "code"], registry=registry
        )
        self.call_seconds = Histogram(
            "fleetplan_call_seconds", "How long calls took.", ["method"], buckets=_SECONDS, registry=registry
        )
        self.waiting = Gauge("fleetplan_queue_waiting", "Those in a queue.", ["queue"], registry=registry)
        self.running = Gauge("fleetplan_queue_running", "Those being served.", ["queue"], registry=registry)
        self.jobs = Counter("fleetplan_jobs", "Jobs that have ended.", ["kind", "state"], registry=registry)
        self.workers_lost = Counter(
            "fleetplan_workers_lost", "Workers lost in mid-solve.", ["reason"], registry=registry
        )
        self.connections_closed = Counter(
            "fleetplan_connections_closed",
            "Connections that the server cut.",
            ["transport", "reason"],
            registry=registry,
        )
        self.damaged_reads = Counter(
            "fleetplan_damaged_reads", "Reads of a job that found it damaged.", registry=registry
        )
        self.storage_errors = Counter(
            "fleetplan_storage_errors", "Reads and writes of jobs that failed.", registry=registry
        )
