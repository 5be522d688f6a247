"""Teacher forcing against the reference implementations' logits and routing."""

from dataclasses import dataclass, field

import mlx.core as mx
import numpy as np
import pytest

CASES = ["short", "long", "no_speaker"]


@dataclass
class Run:
    golden: dict
    speaker: object
    position: int = 0
    logits: list = field(default_factory=list)
    experts: list = field(default_factory=list)
    weights: list = field(default_factory=list)

    def record(self, model, hidden, routes, rows, first_scored):
        scored = hidden[rows][max(0, first_scored - self.position) :]
        if len(scored):
            self.logits.extend(np.array(model.trunk.logits(scored)))
        for kept, part, unused in ((self.experts, 0, -1), (self.weights, 1, 0)):
            table = np.full((len(routes), rows.stop - rows.start, 2), unused, np.float32)
            for layer, route in enumerate(routes):
                table[layer, :, : route[part].shape[1]] = np.array(route[part][rows])
            kept.append(table)
        self.position += rows.stop - rows.start

    def prefill(self, model, cache, slot, stop):
        positions = range(self.position, stop)
        speaker = self.speaker if self.golden["has_speaker"] and self.position == 0 else None
        rows = mx.array(self.golden["rows"][self.position : stop])
        hidden, routes = model.trunk(rows, positions, cache.prefill(slot, positions), speaker)
        self.record(model, hidden, routes, slice(0, len(rows)), int(self.golden["prompt_len"]) - 1)

    def top_errors(self):
        at_top = np.take_along_axis(np.array(self.logits), self.golden["top_ids"], axis=-1)
        return np.abs(at_top - self.golden["top_logits"])

    def assert_exact(self):
        logits, golden = np.array(self.logits), self.golden
        assert self.top_errors().max() < 1e-3
        assert np.abs(logits[golden["full_steps"]] - golden["full_logits"]).max() < 1e-3
        assert np.abs(np.logaddexp.reduce(logits, axis=-1) - golden["logsumexp"]).max() < 1e-3
        assert np.array_equal(np.concatenate(self.experts, axis=1), golden["experts"])
        assert np.abs(np.concatenate(self.weights, axis=1) - golden["expert_weights"]).max() < 1e-3


def start_runs(tier, alice, names):
    archive = tier.golden("trunk")
    return [
        Run(
            {k.removeprefix(f"{name}_"): archive[k] for k in archive if k.startswith(name)},
            mx.array(alice),
        )
        for name in names
    ]


def force(model, runs, slots):
    """Prefill each prompt in two slices, then step, refilling a slot as it frees."""
    cache, waiting, active = model.backend.cache(model.config), list(runs), []
    while waiting or active:
        while waiting and len(active) < slots:
            run = waiting.pop(0)
            for stop in (20, int(run.golden["prompt_len"])):
                run.prefill(model, cache, len(active), stop)
            active.append(run)
        positions = [run.position for run in active]
        rows = mx.array(np.stack([run.golden["rows"][run.position] for run in active]))
        hidden, routes = model.trunk(rows, positions, cache.step(positions))
        for slot, run in reversed(list(enumerate(active))):
            run.record(model, hidden, routes, slice(slot, slot + 1), 0)
            if run.position == len(run.golden["rows"]):
                cache.remove(slot)
                active[slot] = active[-1]
                active.pop()


def test_one_full_pass(tier, alice):
    model = tier.model()
    for run in start_runs(tier, alice, CASES):
        run.prefill(model, model.backend.cache(model.config), 0, len(run.golden["rows"]))
        run.assert_exact()


@pytest.mark.parametrize("slots", [1, 2, 3], ids=["alone", "refilled", "ragged"])
def test_cached_steps(tier, alice, slots):
    runs = start_runs(tier, alice, CASES)
    force(tier.model(), runs, slots)
    for run in runs:
        run.assert_exact()


def test_hidden_state_before_the_head(tier, alice):
    model, (run,) = tier.model(), start_runs(tier, alice, ["short"])
    expected = run.golden["hidden"][-1]
    positions = range(len(expected))
    span = model.backend.cache(model.config).prefill(0, positions)
    hidden, _ = model.trunk(mx.array(run.golden["rows"][positions]), positions, span, run.speaker)
    assert np.abs(np.array(hidden) - expected).max() < 1e-3


@pytest.mark.parametrize("path", ["bfloat16", "cpu"])
def test_fast_paths_meet_the_bfloat16_limits(tier, alice, path):
    runs = start_runs(tier, alice, CASES)
    force(tier.model(path), runs, slots=2)
    errors = np.concatenate([run.top_errors().mean(axis=(1, 2)) for run in runs])
    chosen = np.concatenate([table for run in runs for table in run.experts], axis=1)
    expected = np.concatenate([run.golden["experts"] for run in runs], axis=1)
    best = np.concatenate(
        [np.argmax(run.logits, -1) == run.golden["top_ids"][..., 0] for run in runs]
    )
    assert np.median(errors) < 0.08
    assert (chosen == expected)[expected >= 0].mean() > 0.93
    assert best.mean() > 0.88
