"""Threads for long work, which say when each piece of it is done."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int, name: str) -> None:
        super().__init__(count, name)
        self.when_done: Callable[[], None] = lambda: None

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future = super().submit(work, *args, **kwargs)
        future.add_done_callback(lambda _: self.when_done())
        return future
