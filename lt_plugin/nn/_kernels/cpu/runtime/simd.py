"""SIMD vectors as a Numba type, so that kernels do not depend on the auto-vectoriser.

Vectors take `+ - * /` with each other and with scalars. LLVM maps them to the registers that the
processor has, and may fuse a multiply with an add but never reorders a sum.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.typing import Signature
from numba.extending import models, overload, register_model

# The floats in a register. Numba's cache is keyed by the same list of features.
_FEATURES = vars(config)["CPU_FEATURES"]
LANES = 16 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as a caller's argument.


def padded(size: int) -> int:
    """`size` rounded up to whole vectors."""
    return -(-size // LANES) * LANES


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(name=f"lt_plugin.float32x{lanes}")
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.FloatType(), lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    args: Sequence[ir.Value],
    vector: Vector,
) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.llvm.as_pointer())


def _shuffle(builder: ir.IRBuilder, value: ir.Value, lanes: list[int]) -> ir.Value:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(value, value, mask)


def _broadcast(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, vector: Vector
) -> ir.Value:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(vector.llvm(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * vector.lanes)


def _loader(vector: Vector) -> Callable:
    @intrinsic
    def load(_: object, array: types.Array, offset: types.Integer) -> Any:
        def generate(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            args: Sequence[ir.Value],
        ) -> ir.Value:
            return builder.load(_address(context, builder, signature, args, vector), align=4)

        return vector(array, offset), generate

    return load


load = _loader(Vector(LANES))
load_wide = _loader(Vector(2 * LANES))


@intrinsic
def store(
    _: object, array: types.Array, offset: types.Integer, value: Vector
) -> tuple[Signature, Callable]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> None:
        builder.store(args[2], _address(context, builder, signature, args, value), align=4)

    return types.void(array, offset, value), generate


@intrinsic
def element(_: object, array: types.Array, offset: types.Integer) -> tuple[Signature, Callable]:
    """`array[offset]`, without the test for a negative index."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load(builder.gep(data, [args[1]]))

    return array.dtype(array, types.intp), generate


@intrinsic
def zeros(_: object) -> tuple[Signature, Callable]:
    vector = Vector(LANES)
    return vector(), lambda *_: vector.llvm(None)


@intrinsic
def total(_: object, value: Vector) -> tuple[Signature, Callable]:
    """The sum of the lanes."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        sums, lanes = args[0], value.lanes
        while lanes > 1:
            lanes //= 2
            halves = (_shuffle(builder, sums, list(range(k, k + lanes))) for k in (0, lanes))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(value), generate


@intrinsic
def low_bits_as_exponent(_: object, value: Vector) -> tuple[Signature, Callable]:
    """Moves each lane's nine lowest bits to where a float has its sign and exponent."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        integers = ir.VectorType(ir.IntType(32), value.lanes)
        shifted = builder.shl(builder.bitcast(args[0], integers), integers([23] * value.lanes))
        return builder.bitcast(shifted, value.llvm)

    return value(value), generate


def _lanewise(emit: Callable) -> Callable:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> tuple[Signature, Callable]:
        vector = a if isinstance(a, Vector) else b

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
            operands = zip(args, signature.args, strict=True)
            return emit(builder, *(_broadcast(context, builder, *x, vector) for x in operands))

        return vector(a, b), generate

    return operation


# Both keep a NaN in their first operand.
at_most = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
negated_where_negative = _lanewise(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered("<", b, b.type(None)), builder.fneg(a), a
    )
)


def _define(instruction: str, *operators: Callable) -> None:
    operation = _lanewise(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: operation(a, b)
        return None

    for python_operator in operators:
        overload(python_operator)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
