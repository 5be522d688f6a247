from typing import Any

from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values


def bench(options: GivenEngineOptions = None, *, synthetic: bool = False) -> dict[str, Any]:
    """Measure ZONOS2 here, on the real weights or on a random checkpoint of their size."""
    from zbook.engines.zonos2.bench import run_bench

    return run_bench(Choices(given_values(options)).engine_options, synthetic)
