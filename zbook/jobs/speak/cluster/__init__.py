"""Speaks and listens on Dask workers. Dask loads only when a cluster is used."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from zbook.errors import needing_extra
from zbook.jobs.job import Job
from zbook.jobs.speak.cluster.address import full_address
from zbook.jobs.speak.machines import Machines


def check_address(address: str) -> None:
    """Fail now, before books are read, if this cluster could not be used."""
    full = full_address(address)
    with needing_extra("cluster", "--cluster"):
        from zbook.jobs.speak.cluster.connection import security_for
    security_for(full)


@contextmanager
def open_cluster(address: str, jobs: list[Job], local: Machines) -> Iterator[Machines]:
    """Yield the cluster, which connects when there is first something to speak."""
    check_address(address)
    from zbook.jobs.speak.cluster.engine import Cluster

    with closing(Cluster(full_address(address), jobs, local)) as cluster:
        yield cluster
