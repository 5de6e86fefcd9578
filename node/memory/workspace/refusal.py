"""The error of every guard on private memory."""

from protocol.errors import LoremeshError


class RefusedError(LoremeshError):
    """An operation that was not carried out. The audit log keeps the code and not the message."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
