"""Printing samples as Markdown tables."""

import statistics
from collections import defaultdict

from libraries import Library

Samples = dict[str, dict[Library, list[float]]]  # by row


def no_samples() -> Samples:
    return defaultdict(lambda: defaultdict(list))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def size_label(size: int) -> str:
    unit, name = next(u for u in ((1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")) if size >= u[0])
    return f"{size // unit} {name}"


def print_head(title: str, columns: list[str]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def print_table(title: str, libraries: list[Library], samples: Samples,
                also: Library | None = None) -> list[float]:
    """Gives the first library's speed-up over the fastest other, in the rows that all have.

    A library with an empty list cannot run the row. A last column shows `also`, which is no rival.
    """
    extra = [also] if also else []
    names = [library.name for library in libraries] + ["Speed-up"] * (len(libraries) > 1)
    print_head(title, names + [library.name for library in extra])
    gains = []
    for row, by_library in samples.items():
        if len(by_library) < len(libraries):
            continue
        medians = {one: statistics.median(values) for one, values in by_library.items() if values}
        ours, *others = (medians[library] for library in libraries if library in medians)
        cells = [figure(medians[one]) if one in medians else "" for one in libraries]
        if others:
            gains.append(min(others) / ours)
            cells.append(f"{gains[-1]:.2f}x")
        print_row(row, cells + [figure(medians[one]) for one in extra])
    return gains
