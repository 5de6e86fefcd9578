"""Facts for the evidence, and privately where each came from."""

from datetime import date, datetime

import msgspec

from protocol.formats.dates import Mention


class Spot(msgspec.Struct, gc=False):
    value: int
    file: str
    start: int | None
    cause: str


class Tally:
    """The value of each fact, named `part.fact` as in the rules, and the spots that gave it."""

    def __init__(self, clock: datetime) -> None:
        self.clock, self.today = clock, clock.date()
        self.values: dict[str, int] = {}
        self.spots: dict[str, list[Spot]] = {}

    def include(self, other: "Tally") -> None:
        """Add another file's facts. Only counts are shared between files, so they are summed."""
        for fact, value in other.values.items():
            self.values[fact] = self.values.get(fact, 0) + value
            self.spots.setdefault(fact, []).extend(other.spots[fact])

    def count(self, fact: str, file: str, start: int | None, cause: str) -> None:
        """Add one to a fact that counts faults."""
        self.values[fact] = self.values.get(fact, 0) + 1
        self.spots.setdefault(fact, []).append(Spot(1, file, start, cause))

    def measure(self, fact: str, value: float, file: str, start: int | None, cause: str) -> None:
        """Offer a value to a fact that holds the greatest."""
        self.values[fact] = max(self.values.get(fact, 0), int(value))
        self.spots.setdefault(fact, []).append(Spot(int(value), file, start, cause))

    def flag(self, fact: str, file: str, start: int | None, cause: str) -> None:
        self.measure(fact, 1, file, start, cause)

    def note_ambiguous(self, mentions: list[Mention], file: str, start: int) -> None:
        for mention in mentions:
            if len(mention.readings) > 1:
                self.count("files.ambiguous_dates", file, start, mention.problem)

    def days_since(self, day: date) -> int:
        return (self.today - day).days


def span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600)):
        if seconds >= 3 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds // 60)} minutes"


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:59] + "…")
