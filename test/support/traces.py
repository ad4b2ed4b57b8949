"""Reads a trace, and holds it to what Perfetto's and Tracy's importers of Chrome's format need."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Beside "ph", "name", "pid" and "tid". Tracy throws on a field that is missing or of another type.
FIELDS: dict[str, dict[str, type]] = {
    "M": {"args": dict},
    "X": {"cat": str, "ts": float, "dur": float},
    "C": {"ts": float, "args": dict},
    "i": {"ts": float, "s": str},
}


@dataclass(frozen=True)
class Span:
    row: str
    category: str
    name: str
    # In nanoseconds.
    begin: int
    end: int
    arguments: dict[str, Any]


@dataclass
class Trace:
    dropped: int
    devices: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # The bytes in use over time, by device.
    memory: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def of(self, category: str, row: str = "") -> list[Span]:
        return [s for s in self.spans if s.category == category and s.row.startswith(row)]


def require(condition: bool, rule: str, event: object) -> None:
    if not condition:
        raise AssertionError(f"{rule}: {event}")


def check_fields(event: dict[str, Any]) -> None:
    require(event.get("ph") in FIELDS, "the phase must be one that both read", event)
    for name, kind in {"name": str, "pid": int, "tid": int, **FIELDS[event["ph"]]}.items():
        require(isinstance(event.get(name), kind), f"{name} must be a {kind.__name__}", event)
    numbers = [event.get(name, 0) for name in ("pid", "tid", "ts", "dur")]
    require(min(numbers) >= 0 and max(numbers[:2]) < 2**32, "a number is out of range", event)


def read_trace(path: Path) -> Trace:
    document = json.loads(path.read_bytes().decode("utf-8"))
    trace = Trace(document["otherData"]["dropped_events"])
    rows: dict[tuple[int, int], str] = {}
    # On each row, the spans that the next one may lie in.
    open_spans: dict[str, list[Span]] = defaultdict(list)
    for event in document["traceEvents"]:
        check_fields(event)
        place = event["pid"], event["tid"]
        if event["ph"] == "M" and event["name"] == "thread_name":
            require(event["args"]["name"] not in rows.values(), "rows must differ in name", event)
            rows[place] = event["args"]["name"]
        elif event["ph"] == "M" and event["pid"] != 1:
            trace.devices.append(event["args"]["name"])
        elif event["ph"] == "C":
            # Tracy names a plot after its key alone, and shows it as memory by that ending.
            [(key, value)] = event["args"].items()
            require(key.endswith("_bytes") and value >= 0, "a counter must count bytes", event)
            trace.memory[key.removesuffix(" used_bytes")].append(value)
        elif event["ph"] == "i":
            trace.errors.append(event["name"])
        elif event["ph"] == "X":
            # As Tracy rounds them.
            begin, length = int(event["ts"] * 1000), int(event["dur"] * 1000)
            fields = event["cat"], event["name"], begin, begin + length, event.get("args", {})
            span = Span(rows[place], *fields)
            outer = open_spans[span.row]
            require(not outer or outer[-1].begin <= begin, "a row must be in order", event)
            while outer and outer[-1].end <= begin:
                outer.pop()
            require(not outer or span.end <= outer[-1].end, "the spans of a row must nest", event)
            outer.append(span)
            trace.spans.append(span)
    return trace
