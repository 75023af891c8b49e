"""Figures as a table of plain text."""

from collections.abc import Mapping


def format_table(
    rows: Mapping[str, Mapping[str, float | None]], columns: Mapping[str, str], decimals: int = 1
) -> str:
    """`columns` gives the title of each key that is shown."""

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.{0 if isinstance(value, int) else decimals}f}"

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
