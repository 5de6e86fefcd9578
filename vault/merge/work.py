"""The bound on one merge's work. It is counted, not timed, so that every node stops alike."""

DETAIL_WORK = 1_000_000
NESTED_DETAIL_WORK = 100_000  # in the merges of bases and parents, all together
TOTAL_WORK = 4_000_000


class Unmergeable(Exception):
    """The note cannot be merged by line, so one version is taken whole."""


class Work:
    """Work done so far. A unit is about what it costs to compare one line."""

    def __init__(self, detail: int) -> None:
        self._detail = detail
        self._done = 0

    def spend(self, units: int) -> None:
        self._done += units
        if self._done > TOTAL_WORK:
            raise Unmergeable

    def allows_detail(self) -> bool:
        """Whether there is room for steps that only make the result finer."""
        return self._done < self._detail
