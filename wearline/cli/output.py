"""What commands print. Users' text reaches the terminal as text, never as markup or control codes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer


def say(text: str = "", *, colour: str | None = None, error: bool = False) -> None:
    typer.secho(_printable(text), fg=colour or ("red" if error else None), err=error)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns, leaving out any that is empty in every row."""
    from rich.cells import cell_len, set_cell_size

    cells = [[_cell(value) for value in row] for row in rows]
    columns = [[name, *column] for name, *column in zip(header, *cells, strict=True) if any(column)]
    widths = [max(map(cell_len, column)) for column in columns]
    for number, row in enumerate(zip(*columns, strict=True)):
        typer.secho("  ".join(map(set_cell_size, row, widths, strict=True)).rstrip(), bold=number == 0 or None)


@contextmanager
def progress_bar(doing: str, *, or_lines: bool = False) -> Iterator[None]:
    """Show what the pipeline reports, on standard error: as a bar on a terminal, `or_lines` such as a log can keep."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from wearline.progress import watcher

    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=None)

        def show(doing: str, done: int, total: int | None) -> None:
            if or_lines and not console.is_terminal and total:
                typer.echo(f"{doing}: {done} of {total} done", err=True)
            bar.tasks[0].total = total
            bar.update(task, description=doing, completed=done)

        token = watcher.set(show)
        try:
            yield
        finally:
            watcher.reset(token)


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else _printable(str(value))


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
