"""Read tensors out of a checkpoint. All that differs between the tiers' files ends here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import mlx.core as mx

from zbook.engines.zonos2.checkpoint import Checkpoint
from zbook.engines.zonos2.config import Quantization
from zbook.engines.zonos2.layout import bf16_name, quantized_names


@dataclass(frozen=True, eq=False)
class Matrix:
    """This is [out, in] or [experts, out, in]. With scales, it is in MLX's quantised form."""

    weight: mx.array
    scales: mx.array | None = None
    offsets: mx.array | None = None
    group_size: int = 0

    @property
    def bits(self) -> int:
        assert self.scales is not None
        return 32 * self.weight.shape[-1] // (self.group_size * self.scales.shape[-1])

    def parts(self) -> dict[str, mx.array]:
        parts = {"weight": self.weight, "scales": self.scales, "offsets": self.offsets}
        return {name: part for name, part in parts.items() if part is not None}

    def rows(self, order: mx.array) -> Matrix:
        """Return a matrix that gives this one's outputs in another order."""
        parts: dict = {name: part[order] for name, part in self.parts().items()}
        return replace(self, **parts)


def fuse(*matrices: Matrix) -> Matrix:
    """Return one matrix that gives the outputs of all, in order."""
    joined: dict = {
        name: mx.concatenate([matrix.parts()[name] for matrix in matrices], axis=-2)
        for name in matrices[0].parts()
    }
    return replace(matrices[0], **joined)


def load_tensors(path: Path) -> dict[str, mx.array]:
    """Read a file's tensors now. A GPU that had to wait for a slow disk would time out."""
    tensors = _open_tensors(path)
    mx.eval(tensors)
    return tensors


def _open_tensors(path: Path) -> dict[str, mx.array]:
    """Return a file's tensors, each of which is read when it is first evaluated."""
    return cast(dict[str, mx.array], mx.load(str(path), format="safetensors"))


class TrunkWeights:
    """Hands each tensor out once, so that the stored form is freed as the model is built."""

    def __init__(self, tensors: dict[str, mx.array], quantization: Quantization | None) -> None:
        self._tensors, self._quantization = tensors, quantization

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> TrunkWeights:
        return cls(_open_tensors(checkpoint.trunk_file), checkpoint.quantization)

    def tensor(self, name: str) -> mx.array:
        """Read a tensor now, for the same reason as `load_tensors`."""
        tensor = self._tensors.pop(name if self._quantization else bf16_name(name))
        mx.eval(tensor)
        return tensor

    def matrix(self, name: str) -> Matrix:
        if self._quantization is None:
            weight = self.tensor(f"{name}.weight")
            return Matrix(weight.reshape(-1, weight.shape[-1]))
        weight, scales, offsets = map(self.tensor, quantized_names(name))
        return Matrix(weight, scales, offsets, self._quantization.group_size)

    def experts(self, base: str) -> tuple[Matrix, Matrix]:
        """Return the up and gate weights in one matrix, as dense layers have them, and down."""
        if self._quantization is None:
            both, down = self.tensor(f"{base}.w13"), self.tensor(f"{base}.w2")
            return fuse(Matrix(both[:, 1::2]), Matrix(both[:, ::2])), Matrix(down)
        up, gate = self.matrix(f"{base}.up_w"), self.matrix(f"{base}.gate_w")
        return fuse(up, gate), self.matrix(f"{base}.down_w")
