"""Tables that print each row as soon as it is measured."""


class Table:
    def __init__(self, title: str, note: str, columns: list[str]) -> None:
        self.widths = [max(len(column), 7) for column in columns]
        self.widths[0] = 26
        print(f"\n## {title}\n\n{note}\n")
        self.row(*columns)
        self.row("-" * self.widths[0], *("-" * (width - 1) + ":" for width in self.widths[1:]))

    def row(self, label: object, *figures: object) -> None:
        cells = (str(figure).rjust(width) for figure, width in zip(figures, self.widths[1:], strict=True))
        print("|", " | ".join([str(label).ljust(self.widths[0]), *cells]), "|", flush=True)
