"""Changes of number format."""

from utcodegen.ir import FLOAT32, INT32, TensorType
from utcodegen.lowering.elementwise import or_table, unary_rule
from utcodegen.lowering.functors import Functor, clamp, requantized, step
from utcodegen.lowering.rule import Rules
from utcodegen.ops.convert import Cast, Dequantize, Requantize
from utcodegen.ops.elementwise import Lookup
from utcodegen.program import CppType, Fields, cpp_type


def float_edge(
    name: str, coded: TensorType, cycles: int, arguments: tuple[str, ...] | None = None
) -> Functor:
    params = Fields(scale=float(coded.scale), zero_point=coded.zero_point)
    return Functor(CppType(f"ut::{name}", "ut/float_edges.hpp", arguments), cycles, params)


def dequantized(x: TensorType) -> Functor:
    return float_edge("Dequantize", x, cycles=5)


def _requantize(op: Requantize, x: TensorType, out: TensorType) -> Functor:
    if requant := op.requant((x,), (out,)):
        return requantized(x, 1, requant, out)
    return clamp(out, *op.activation.value)


def _cast(_: Cast, x: TensorType, out: TensorType) -> Functor:
    cast = step("plain", "Cast", cpp_type(out.dtype), cycles=1)
    if x.dtype != FLOAT32 or out.dtype.kind not in "iu":
        return cast
    whole = out.dtype if out.dtype.itemsize >= 4 else INT32
    return step("plain", "Truncate", cpp_type(whole), cycles=10).then(cast)


RULES: Rules = {
    Cast: unary_rule("cast", _cast),
    Dequantize: unary_rule("dequantize", lambda op, x, out: dequantized(x)),
    Lookup: or_table(),
    Requantize: unary_rule("requantize", _requantize),
}
