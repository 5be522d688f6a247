"""Names the ways in which a request can fail while the run may still go on."""


class Failure(Exception):
    """One request to a speech server failed, with an error status or an empty or cut body."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Overrun(Failure):
    """A speech server's reply took too long or grew too large."""


class Refusal(Failure):
    """A speech server rejected a request, because of either its text or its voice."""


class Overloaded(Failure):
    pass


class Unreachable(Failure):
    pass
