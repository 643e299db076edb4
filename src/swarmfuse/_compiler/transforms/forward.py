"""Forward derivatives with respect to every variable of the point."""

import math
from collections import defaultdict
from collections.abc import Callable

from ..ir import loops, ops
from ..ir.nodes import ARRAY, REAL, Node, const, inputs, reachable
from ..ir.ops import add, call, compare, div, isnan, logical_and, logical_not, mul, neg, real, select, sub

Tangents = dict[int, Node]
"""The derivative by each variable; a missing one is structurally zero."""

_STEPS = {"floor", "ceil", "trunc", "rint", "to_real", "data", "row"}
_SINGULAR = {"sqrt", "cbrt", "pow", "hypot", "asin", "acos", "acosh", "atan2", "log", "log2", "log10"}
"""Functions whose derivative can be infinite: a zero tangent must stay zero through them."""


def _over(a: Node, numerator: float = 1.0) -> Node:
    return div(const(numerator), a)


def _less_square(a: Node) -> Node:
    return sub(const(1.0), mul(a, a))


def _sign(a: Node) -> Node:
    return call("copysign", const(1.0), a)


def _bell(a: Node) -> Node:
    return mul(const(2 / math.sqrt(math.pi)), call("exp", neg(mul(a, a))))


def digamma(a: Node) -> Node:
    """By reflection, ten steps of the recurrence, and the asymptotic series."""
    reflect = compare("le", a, const(0.0))
    z, total = select(reflect, sub(const(1.0), a), a), const(0.0)
    for _ in range(10):
        z, total = add(z, const(1.0)), sub(total, _over(z))
    square, series = _over(mul(z, z)), const(0.0)
    for weight in (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12):
        series = mul(add(series, const(weight)), square)
    total = add(total, sub(sub(call("log", z), _over(z, 0.5)), series))
    mirrored = sub(total, _over(call("tan", mul(const(math.pi), sub(a, call("rint", a)))), math.pi))
    return select(reflect, mirrored, total)


def _power_partials(y: Node, a: Node, b: Node) -> tuple[Node, Node]:
    zero = const(0.0)
    at_zero = select(compare("lt", const(1.0), b), zero, select(compare("eq", b, const(1.0)), b, const(math.inf)))
    by_base = select(compare("eq", a, zero), at_zero, div(mul(b, y), a))
    return by_base, select(compare("eq", y, zero), zero, mul(y, call("log", a)))


_PARTIALS: dict[str, Callable[..., tuple[Node, ...]]] = {
    # From the value y and the arguments, the derivative by each argument.
    "add": lambda y, a, b: (const(1.0), const(1.0)),
    "sub": lambda y, a, b: (const(1.0), const(-1.0)),
    "neg": lambda y, a: (const(-1.0),),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (_over(b), neg(mul(y, _over(b)))),
    "abs": lambda y, a: (_sign(a),),
    "sqrt": lambda y, a: (_over(y, 0.5),),
    "cbrt": lambda y, a: (_over(mul(y, y), 1 / 3),),
    "copysign": lambda y, a, b: (mul(_sign(a), _sign(b)), const(0.0)),
    "fmod": lambda y, a, b: (const(1.0), div(sub(y, a), b)),
    "hypot": lambda y, a, b: (div(a, y), div(b, y)),
    "pow": _power_partials,
    "exp": lambda y, a: (y,),
    "exp2": lambda y, a: (mul(y, const(math.log(2))),),
    "expm1": lambda y, a: (add(y, const(1.0)),),
    "log": lambda y, a: (_over(a),),
    "log2": lambda y, a: (_over(a, 1 / math.log(2)),),
    "log10": lambda y, a: (_over(a, 1 / math.log(10)),),
    "log1p": lambda y, a: (_over(add(a, const(1.0))),),
    "sin": lambda y, a: (call("cos", a),),
    "cos": lambda y, a: (neg(call("sin", a)),),
    "tan": lambda y, a: (add(const(1.0), mul(y, y)),),
    "asin": lambda y, a: (_over(call("sqrt", _less_square(a))),),
    "acos": lambda y, a: (_over(call("sqrt", _less_square(a)), -1.0),),
    "atan": lambda y, a: (_over(add(const(1.0), mul(a, a))),),
    "atan2": lambda y, a, b: (div(b, add(mul(a, a), mul(b, b))), div(neg(a), add(mul(a, a), mul(b, b)))),
    "sinh": lambda y, a: (call("cosh", a),),
    "cosh": lambda y, a: (call("sinh", a),),
    "tanh": lambda y, a: (_less_square(y),),
    "asinh": lambda y, a: (_over(call("hypot", a, const(1.0))),),
    "acosh": lambda y, a: (_over(call("sqrt", neg(_less_square(a)))),),
    "atanh": lambda y, a: (_over(_less_square(a)),),
    "erf": lambda y, a: (_bell(a),),
    "erfc": lambda y, a: (neg(_bell(a)),),
    "lgamma": lambda y, a: (digamma(a),),
    "tgamma": lambda y, a: (mul(y, digamma(a)),),
}


def _dependence(nodes: list[Node], dim: int) -> dict[Node, set[int]]:
    """Which variables each node varies smoothly with."""
    users = defaultdict(list)
    for node in nodes:
        if node.kind in (REAL, ARRAY) and node.op not in _STEPS:
            for arg in inputs(node):
                users[arg].append(node)
    found: dict[Node, set[int]] = defaultdict(set)
    stack = [node for node in nodes if node.op == "x"]
    for node in stack:
        found[node] = set(range(node.args[0].low, min(node.args[0].high + 1, dim)))
    while stack:
        node = stack.pop()
        for user in users[node]:
            if not found[node] <= found[user]:
                found[user] |= found[node]
                stack.append(user)
    return found


class _Forward:
    def __init__(self) -> None:
        self.tangents: dict[Node, Tangents] = defaultdict(dict)

    def of(self, node: Node, k: int) -> Node:
        known = self.tangents[node].get(k)
        return known or (loops.fill(loops.size_of(node), const(0.0)) if node.kind == ARRAY else const(0.0))

    def derive(self, node: Node, k: int) -> Node:
        args = node.args
        if node.op == "x":
            return real(compare("eq", args[0], const(k)))
        if node.op == "select":
            return select(args[0], self.of(args[1], k), self.of(args[2], k))
        if node.op == "fill":
            return loops.fill(node.attr, self.of(args[0], k))
        if node.op == "load":
            return loops.load(self.of(args[0], k), args[1])
        if node.op == "store":
            return loops.store(self.of(args[0], k), args[1], self.of(args[2], k))
        if node.op == "carry":
            # The tangent rides in the same loop; `derivatives` sets its ends once they are known.
            tangent_carry = loops.carry(self.of(node, k), depth=node.free.bit_length() - 1)
            tangent_carry.attr.loop = node.attr.loop
            node.attr.loop.attr.carries.append(tangent_carry)
            return tangent_carry
        if node.op == "result":
            return loops.result(self.of(node.attr, k))
        return self._reduction(node, k) if node.op == "reduce" else self._chain_rule(node, k)

    def _chain_rule(self, node: Node, k: int) -> Node:
        total = const(0.0)
        for arg, derivative in zip(node.args, _PARTIALS[node.op](node, *node.args), strict=True):
            if tangent := self.tangents[arg].get(k):
                term = neg(tangent) if derivative is const(-1.0) else mul(derivative, tangent)
                if node.op in _SINGULAR:
                    term = select(compare("eq", tangent, const(0.0)), const(0.0), term)
                elif node.op == "div" and arg is node.args[1] and _may_overflow(arg):
                    term = select(logical_and(isnan(term), logical_not(isnan(node))), const(0.0), term)
                total = add(total, term)
        return total

    def _reduction(self, node: Node, k: int) -> Node:
        index, term = node.args
        tangent = self.of(term, k)
        if node.attr == "sum":
            return ops.bind("sum", index, tangent)
        if node.attr == "product":
            depth = index.attr[0]
            value, derivative = loops.carry(const(1.0), depth=depth), loops.carry(const(0.0), depth=depth)
            steps = [(derivative, add(mul(derivative, term), mul(value, tangent))), (value, mul(value, term))]
            return loops.close(index, steps)[0]
        # A term computed twice may round differently, so the winner is found again with its tangent.
        depth = index.attr[0]
        best = loops.carry(const(math.inf if node.attr == "min" else -math.inf), depth=depth)
        derivative = loops.carry(const(0.0), depth=depth)
        wins = compare("lt", term, best) if node.attr == "min" else compare("lt", best, term)
        return loops.close(index, [(derivative, select(wins, tangent, derivative)), (best, select(wins, term, best))])[
            0
        ]


def _may_overflow(divisor: Node) -> bool:
    """A logistic curve is flat, not NaN, where its exponential overflows."""
    return any(node.op in ("exp", "pow", "cosh") for node in reachable([divisor]))


def derivatives(root: Node, dim: int) -> Tangents:
    """The derivatives of a node. They share its loops and every value that it computes."""
    nodes = reachable([root])
    dependence = _dependence(nodes, dim)
    forward = _Forward()
    for node in nodes:
        forward.tangents[node] = {k: forward.derive(node, k) for k in sorted(dependence[node])}
    for node in nodes:
        if node.op == "carry":
            for k, tangent_carry in forward.tangents[node].items():
                tangent_carry.attr.init = forward.of(node.attr.init, k)
                tangent_carry.attr.next = forward.of(node.attr.next, k)
    return forward.tangents[root]
