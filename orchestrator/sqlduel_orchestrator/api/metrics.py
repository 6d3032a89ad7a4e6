"""The store's totals in Prometheus's format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from sqlduel_orchestrator.store.statistics import Statistics


def exposition(statistics: Statistics) -> bytes:
    return generate_latest(_Collector(statistics))


@dataclass(frozen=True)
class _Collector:
    """All are gauges: a purge lowers the totals, and Prometheus would read a counter that falls as one reset to 0."""

    statistics: Statistics

    def collect(self) -> Iterator[Metric]:
        totals = self.statistics
        seconds = {stage: timing.seconds for stage, timing in totals.timings.items()}
        runs = {stage: timing.count for stage, timing in totals.timings.items()}
        tokens = {"prompt": totals.usage.prompt_tokens, "completion": totals.usage.completion_tokens}
        yield _family("sqlduel_jobs_waiting", "Jobs queued for a stage.", "stage", totals.waiting)
        yield _family("sqlduel_jobs_running", "Jobs in a stage.", "stage", totals.running)
        yield _family("sqlduel_jobs_ended", "Stored jobs that have a result.", "status", totals.statuses)
        yield GaugeMetricFamily(
            "sqlduel_oldest_job_seconds", "Age of the oldest unfinished job.", totals.oldest_seconds
        )
        yield _family("sqlduel_stage_seconds", "Time spent in a stage, over stored jobs.", "stage", seconds)
        yield _family("sqlduel_stage_runs", "Runs of a stage, over stored jobs.", "stage", runs)
        yield GaugeMetricFamily("sqlduel_model_calls", "Model calls, over stored jobs.", totals.usage.calls)
        yield _family("sqlduel_model_tokens", "Model tokens, over stored jobs.", "kind", tokens)


def _family(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family
