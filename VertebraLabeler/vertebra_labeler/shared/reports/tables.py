"""Figures as a table of plain text."""

from collections.abc import Mapping


def format_table(
    rows: Mapping[str, Mapping[str, float | None]], columns: Mapping[str, str], decimals: int = 1
) -> str:
    """The rows under their names, aligned. `columns` gives the title of each key to show."""

    def number(value: float | None) -> str:
        if value is None:
            return "-"
        return str(value) if isinstance(value, int) else f"{value:.{decimals}f}"

    cells = [
        list(columns.values()),
        *([number(row[key]) for key in columns] for row in rows.values()),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    margin = max(map(len, rows))
    return "\n".join(
        "  ".join([name.ljust(margin), *map(str.rjust, line, widths)])
        for name, line in zip(["", *rows], cells, strict=True)
    )
