"""The models' results as tables."""

from collections.abc import Sequence

from benchmarks.engines import ENGINES, SUBJECT
from benchmarks.suite import Outcome, Result, geometric_mean
from benchmarks.workloads import WORKLOADS


class Table:
    """Prints each row as it comes, under titles that set the widths."""

    def __init__(self, titles: Sequence[str]) -> None:
        self.widths = [max(map(len, WORKLOADS)) + 1, *(max(len(title), 7) for title in titles[1:])]
        print()
        self.add(*titles)

    def add(self, name: str, *figures: str) -> None:
        cells = (cell.rjust(width) for cell, width in zip(figures, self.widths[1:], strict=True))
        print("  ".join([name.ljust(self.widths[0]), *cells]).rstrip(), flush=True)


def spell_time(outcome: Outcome) -> str:
    if outcome.median_ms is None:
        return "failed"
    return f"{'wrong ' if outcome.failure else ''}{outcome.median_ms:.2f}"


class TimeTable(Table):
    def __init__(self, engines: Sequence[str]) -> None:
        self.peers = [name for name in engines if name != SUBJECT]
        columns = (title for peer in self.peers for title in (f"{ENGINES[peer].title} ms", "ratio"))
        super().__init__(["model", "threads", "Ingot ms", "share of peak", *columns])

    def add_result(self, result: Result) -> None:
        share = f"{result.share_of_peak:.0%} {result.limit:>6}" if result.limit else ""
        cells = [spell_time(result.engines.get(SUBJECT, Outcome())), share]
        for peer in self.peers:
            ratio = result.ratio(peer)
            cells += [spell_time(result.engines[peer]), f"{ratio:.2f}" if ratio else ""]
        self.add(result.model + ("" if result.in_mean else "*"), str(result.threads), *cells)

    def add_means(self, results: Sequence[Result]) -> None:
        for threads in sorted({result.threads for result in results if result.in_mean}):
            cells = []
            for peer in self.peers:
                mean = geometric_mean(results, peer, threads)
                cells += [f"of {mean[1]}", f"{mean[0]:.2f}"] if mean else ["", ""]
            self.add("geometric mean", str(threads), "", "", *cells)
        if not all(result.in_mean for result in results):
            print("* outside the mean")


def print_costs(results: Sequence[Result], engines: Sequence[str]) -> None:
    """Compile times, and the most memory that each engine held with any number of threads."""
    compilers = [name for name in engines if any(r.engines[name].compile_time for r in results)]
    table = Table(
        [
            "model",
            *(f"{ENGINES[name].title} compile s (CPU s)" for name in compilers),
            *(f"{ENGINES[name].title} MB" for name in engines),
        ]
    )
    for model in dict.fromkeys(result.model for result in results):
        runs = [result.engines for result in results if result.model == model]
        times = (runs[0][name].compile_time for name in compilers)
        peaks = (max(run[name].peak_bytes or 0 for run in runs) for name in engines)
        table.add(
            model,
            *(f"{time.wall_s:.1f} ({time.processor_s:.1f})" if time else "" for time in times),
            *(f"{peak / 1e6:.0f}" if peak else "" for peak in peaks),
        )


def print_failures(results: Sequence[Result]) -> None:
    failures = {
        (ENGINES[name].title, result.model): outcome.failure
        for result in results
        for name, outcome in result.engines.items()
        if outcome.failure
    }
    for (title, model), failure in failures.items():
        print(f"\n{title} on {model}: {failure}")
