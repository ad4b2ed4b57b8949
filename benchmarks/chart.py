"""The models' results as an SVG chart: each engine's speed as a share of the fastest one's."""

from collections.abc import Sequence
from xml.sax.saxutils import escape

from benchmarks.engines import ENGINES, SUBJECT
from benchmarks.suite import Result

COLOURS = {"ingot": "#d9730d", "onnxruntime": "#4c78a8", "openvino": "#72a59f", "iree": "#9a9aa6"}
MARGIN, NAMES, LONGEST, PANEL, HEADER, BAR, GAP = 16, 150, 240, 330, 84, 12, 10


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, engine: str) -> str:
    size = f'width="{width:.1f}" height="{BAR - 2}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} rx="2" fill="{COLOURS[engine]}"/>'


def draw_bars(result: Result, left: float, top: float) -> list[str]:
    times = {
        name: o.median_ms for name, o in result.engines.items() if o.median_ms and not o.failure
    }
    shapes = []
    for row, (name, outcome) in enumerate(result.engines.items()):
        y, width = top + row * BAR, 0.0
        label = "wrong outputs" if outcome.median_ms else "does not run"
        if name in times:
            width = LONGEST * min(times.values()) / times[name]
            label = (
                f"{times[name]:.{0 if times[name] >= 100 else 1 if times[name] >= 10 else 2}f} ms"
            )
            shapes.append(box(left, y, width, name))
        weight = "bold" if name == SUBJECT else "normal"
        shapes.append(
            text(left + width + 4, y + 9, label, f'font-size="10" font-weight="{weight}"')
        )
    return shapes


def draw_chart(results: Sequence[Result], machine: str) -> str:
    models = list(dict.fromkeys(result.model for result in results))
    panels = sorted({result.threads for result in results})
    engines = list(results[0].engines)
    pitch = len(engines) * BAR + GAP
    width, height = NAMES + PANEL * max(len(panels), 2), HEADER + pitch * len(models) + MARGIN

    shapes = [text(MARGIN, 24, f"One call at batch 1 on {machine}. A longer bar is faster.")]
    for column, name in enumerate(engines):
        x = MARGIN + 120 * column
        shapes += [box(x, 37, BAR, name), text(x + BAR + 5, 46, ENGINES[name].title)]
    for column, threads in enumerate(panels):
        title = f"{threads} thread{'' if threads == 1 else 's'}"
        shapes.append(text(NAMES + PANEL * column, HEADER - 10, title, 'font-weight="bold"'))
    for row, model in enumerate(models):
        shapes.append(text(MARGIN, HEADER + pitch * row + (pitch - GAP) / 2 + 3, model))
    for result in results:
        left = NAMES + PANEL * panels.index(result.threads)
        shapes += draw_bars(result, left, HEADER + pitch * models.index(result.model))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            ' font-family="sans-serif" font-size="12" fill="#24292f">',
            '<rect width="100%" height="100%" rx="6" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
