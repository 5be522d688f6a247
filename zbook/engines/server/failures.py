"""The ways in which a request fails and is worth sending again."""


class Failure(Exception):
    """An error status, or an empty or cut body. The text may be what causes it."""

    weight = 1
    """How many quick failures it counts as."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Overrun(Failure):
    """A reply that passed its limit of time or size."""

    weight = 6


class Refusal(Failure):
    """Of this text, or of any: only another text can tell."""

    weight = 6


class Busy(Failure):
    pass


class Unreachable(Failure):
    weight = 3
