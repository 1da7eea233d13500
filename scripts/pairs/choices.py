"""What the user asks for, and the command that asks for something else."""

import shlex
from dataclasses import asdict, dataclass, replace

SEPARATOR_NAMES = {"space": " ", "tab": "\t", "comma": ",", "none": ""}


@dataclass(frozen=True)
class Choices:
    """The variables of `make demo`. One that is not given is empty."""

    data: str
    item: str = ""
    tag: str = ""
    users: str = ""
    split: str = ""

    @property
    def separator(self) -> str:
        """What stands between the tags of a cell. Empty if cells stay whole."""
        return SEPARATOR_NAMES.get(self.split.lower(), self.split)

    def command(self, **changes: str) -> str:
        """Indented, on a line of its own."""
        variables = asdict(replace(self, **changes))
        words = (f"{name.upper()}={shlex.quote(value)}" for name, value in variables.items() if value)
        return "\n    make demo " + " ".join(words)


def split_value(separator: str) -> str:
    return {" ": "space", "\t": "tab"}.get(separator, separator)
