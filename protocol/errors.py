"""Expected failures. Anything else that is raised is a bug."""


class LoremeshError(Exception):
    """The job cannot be done. The message names the user's situation and the next step."""


class PeerError(LoremeshError):
    """Another node sent something that breaks the protocol."""


def explain(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}." if error.filename else str(error)


class ReadOnlyError(LoremeshError):
    def __init__(self, act: str) -> None:
        super().__init__(
            f"This node is a read-only member, so it cannot {act}. Use a member that can write."
        )
