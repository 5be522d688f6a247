"""Write vector instructions as LLVM IR, for loops that numba's own vectoriser cannot find."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from zbook.engines.zonos2.backends.cpu.target import (
    CACHE_LINE,
    FEATURES,
    HAS_BF16_DOT,
    HAS_BYTE_DOT,
    HAS_SDOT,
    HAS_VNNI,
    LANES,
)

Value = Any
# Callers leave out the typing context, which numba's annotations do not know.
intrinsic: Any = extending.intrinsic

I8, I16, I32, I64, F32 = *map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()
FLOATS, WORDS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
HALVES, BYTES = ir.VectorType(I16, 2 * LANES), ir.VectorType(I8, 4 * LANES)
VECTOR_BYTES = 4 * LANES

_PREFETCH_BYTES = 3072


class _Bf16(ir.Type):
    """This is LLVM's `bfloat` type, for which llvmlite has no class."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Bf16)

    def __hash__(self) -> int:
        return hash(_Bf16)


class Emitter:
    """This emits vector instructions. Addresses are 64-bit integers, and offsets are in bytes."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def offset(self, address: Value, count: Value | int, size: Value | int = 1) -> Value:
        count, size = (I64(n) if isinstance(n, int) else n for n in (count, size))
        return self.builder.add(address, self.builder.mul(count, size))

    def load(self, kind: ir.Type, address: Value, offset: int = 0) -> Value:
        return self.builder.load(self._pointer(kind, address, offset), align=1)

    def store(self, value: Value, address: Value, offset: int = 0) -> None:
        self.builder.store(value, self._pointer(value.type, address, offset), align=1)

    def broadcast(self, kind: ir.VectorType, address: Value, offset: int = 0) -> Value:
        scalar = self.load(kind.element, address, offset)
        single = self.builder.insert_element(kind(ir.Undefined), scalar, I32(0))
        return self.shuffle(single, single, [0] * LANES)

    def shuffle(self, first: Value, second: Value, lanes: list[int]) -> Value:
        return self.builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))

    def variables(self, kind: ir.VectorType, rows: int, columns: int) -> list[list[Value]]:
        """Return a grid of zeroed variables, which LLVM keeps in registers."""
        grid = [
            [cgutils.alloca_once(self.builder, kind) for _ in range(columns)] for _ in range(rows)
        ]
        for row in grid:
            for variable in row:
                self.builder.store(kind(None), variable)
        return grid

    def update(self, variable: Value, operation: Callable[..., Value], *inputs: Value) -> None:
        self.builder.store(operation(self.builder.load(variable), *inputs), variable)

    def prefetch(self, address: Value, size: int, ahead: Value | int = _PREFETCH_BYTES) -> None:
        """Ask for the bytes that a stream will want a little after these."""
        for line in range(0, size, CACHE_LINE):
            later = self._pointer(I8, self.offset(address, ahead), line)
            self._call("llvm.prefetch.p0", ir.VoidType(), later, I32(0), I32(3), I32(1))

    def add_product(self, total: Value, a: Value, b: Value) -> Value:
        return self._call(f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, total)

    def maximum(self, a: Value, b: Value) -> Value:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def add_pair_products(self, total: Value, a: Value, b: Value) -> Value:
        """To each lane, add the dot product of its two pairs of bfloat16."""
        build = self.builder
        if HAS_BF16_DOT:
            a, b = (build.bitcast(pairs, ir.VectorType(_Bf16(), 2 * LANES)) for pairs in (a, b))
            return self._call(f"llvm.x86.avx512bf16.dpbf16ps.{32 * LANES}", FLOATS, total, a, b)
        for take, operand in (build.shl, WORDS(16)), (build.and_, WORDS(0xFFFF0000)):
            halves = [build.bitcast(take(pairs, operand), FLOATS) for pairs in (a, b)]
            total = self.add_product(total, *halves)
        return total

    def widen(self, address: Value, offset: int = 0) -> Value:
        """Load one vector of bfloat16 as float32."""
        halves = self.load(ir.VectorType(I16, LANES), address, offset)
        return self.builder.bitcast(
            self.builder.shl(self.builder.zext(halves, WORDS), WORDS(16)), FLOATS
        )

    def add_byte_dot(self, total: Value, weights: Value, inputs: Value, bits: int) -> Value:
        """To each lane, add the dot product of its four weight bytes and four signed input bytes.

        The weights are unsigned, less `centre(bits)`. Without HAS_BYTE_DOT, two neighbouring
        inputs must add up to at most 128, so that the sum of their products fits 16 bits.
        """
        b = self.builder
        if not HAS_BYTE_DOT:
            return self.add_int16_dot(total, self._byte_pairs(weights, inputs), HALVES(1))
        if centre(bits):
            weights = b.xor(weights, WORDS(0x80808080))
        name = f"x86.avx512.vpdpbusd.{32 * LANES}" if HAS_VNNI else "aarch64.neon.sdot.v4i32.v16i8"
        factors = b.bitcast(weights, BYTES), b.bitcast(inputs, BYTES)
        return self._call(f"llvm.{name}", WORDS, total, *factors)

    def add_byte_pairs(self, total: Value, weights: Value, inputs: Value) -> Value:
        """To each half of a lane, add two products of a weight and an input. It may wrap around."""
        sums = self.builder.add(
            self.builder.bitcast(total, HALVES), self._byte_pairs(weights, inputs)
        )
        return self._in_order(self.builder.bitcast(sums, WORDS))

    def _byte_pairs(self, weights: Value, inputs: Value) -> Value:
        b = self.builder
        if "avx2" in FEATURES:
            name = "avx2.pmadd.ub.sw" if LANES == 8 else "avx512.pmaddubs.w.512"
            factors = b.bitcast(weights, BYTES), b.bitcast(inputs, BYTES)
            return self._call(f"llvm.x86.{name}", HALVES, *factors)
        inputs, eight = b.bitcast(inputs, HALVES), HALVES(8)
        even = b.mul(self.alternate_bytes(weights, 0), b.ashr(b.shl(inputs, eight), eight))
        return b.add(even, b.mul(self.alternate_bytes(weights, 1), b.ashr(inputs, eight)))

    def add_int16_dot(self, total: Value, a: Value, b: Value) -> Value:
        """To each lane, add the dot product of its two pairs of signed 16-bit integers."""
        build = self.builder
        a, b = build.bitcast(a, HALVES), build.bitcast(b, HALVES)
        if "avx2" in FEATURES:
            # LLVM joins the two into one instruction where there is VNNI.
            name = "avx2.pmadd.wd" if LANES == 8 else "avx512.pmaddw.d.512"
            return self._in_order(build.add(total, self._call(f"llvm.x86.{name}", WORDS, a, b)))
        wide = ir.VectorType(I32, 2 * LANES)
        products = build.mul(build.sext(a, wide), build.sext(b, wide))
        even, odd = (self.shuffle(products, products, [*range(n, 2 * LANES, 2)]) for n in (0, 1))
        return build.add(total, build.add(even, odd))

    def alternate_bytes(self, words: Value, start: int) -> Value:
        """Return bytes 0 and 2 of each lane as 16-bit integers, or bytes 1 and 3."""
        halves = self.builder.bitcast(words, HALVES)
        if start:
            return self.builder.lshr(halves, HALVES(8))
        return self.builder.and_(halves, HALVES(255))

    def _in_order(self, total: Value) -> Value:
        """Keep LLVM from regrouping integer sums, which would need more registers than AVX2 has."""
        if LANES != 8:
            return total
        return self.builder.asm(ir.FunctionType(WORDS, [WORDS]), "", "=x,0", [total], True)

    def _pointer(self, kind: ir.Type, address: Value, offset: int) -> Value:
        return self.builder.inttoptr(self.offset(address, offset), kind.as_pointer())

    def _call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)


def centre(bits: int) -> int:
    """Return what weights are counted from.

    ARM's dot product takes only signed bytes. Without a dot product, a group of 4-bit products is
    summed in 16 bits, which fits only if the weights are counted from their middle.
    """
    if bits == 8:
        return 128 if HAS_SDOT else 0
    return 0 if HAS_BYTE_DOT else 8


def tile_function(most_rows: int, emit: Callable[..., None]) -> Any:
    """Return a numba function `(rows, integers)` of `emit`'s code, unrolled for those rows."""

    @intrinsic
    def tile(_: Any, rows: Any, integers: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
            arguments = [
                context.cast(builder, value, kind, types.int64)
                for value, kind in zip(
                    cgutils.unpack_tuple(builder, values[1]), integers, strict=True
                )
            ]
            for count in range(1, most_rows + 1):
                with builder.if_then(builder.icmp_signed("==", values[0], I64(count))):
                    emit(Emitter(builder), count, *arguments)

        return types.void(types.int64, integers), generate

    return tile


@intrinsic
def claim(_: Any, counter: Any) -> Any:
    """Take the next task number from a one-element array that threads share."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Value:
        array = context.make_array(counter)(context, builder, values[0])
        return builder.atomic_rmw("add", array.data, I64(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Value:
        return builder.inttoptr(values[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), generate


@intrinsic
def largest(_: Any, address: Any, count: Any) -> Any:
    """Return the largest float32 in whole vectors. numba would leave this loop scalar."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Value:
        e, (start, floats) = Emitter(builder), values
        best = cgutils.alloca_once_value(builder, e.load(FLOATS, start))
        with cgutils.for_range(builder, builder.sdiv(floats, I64(LANES))) as loop:
            e.update(best, e.maximum, e.load(FLOATS, e.offset(start, loop.index, VECTOR_BYTES)))
        folded, width = builder.load(best), LANES
        while width := width // 2:
            turned = e.shuffle(folded, folded, [lane ^ width for lane in range(LANES)])
            folded = e.maximum(folded, turned)
        return builder.extract_element(folded, I32(0))

    return types.float32(types.int64, types.int64), generate
