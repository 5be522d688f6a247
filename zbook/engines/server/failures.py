"""Names the ways in which a request can fail while the run may still go on."""


class Failure(Exception):
    """The server sent an error status, or an empty or cut body. The text may be the cause."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Overrun(Failure):
    """The reply passed its limit of time or size, which takes minutes to find out."""


class Refusal(Failure):
    """The server rejects the request. Only another text can show whether the voice is at fault."""


class Overloaded(Failure):
    pass


class Unreachable(Failure):
    pass
