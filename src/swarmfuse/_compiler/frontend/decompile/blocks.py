"""A syntax tree for a function that has no source text: one typed at the prompt, or made by `exec`.

Each basic block becomes statements on temporaries (`instructions`). Jumps become `Block` and `Goto`, which the
interpreter treats as it does a loop and its `break`.
"""

from __future__ import annotations

import ast
import dis
import inspect
import itertools
import sys
from dataclasses import dataclass, field
from types import CodeType

from .instructions import NONE, Block, Goto, Translator, name, no_source

_JUMPS = {dis.opname[code] for code in dis.hasjrel}
_ENDS = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}


@dataclass
class _Unit:
    """A basic block, or a whole loop."""

    start: int
    body: list[ast.stmt]
    targets: set[int] = field(default_factory=set)
    loop: tuple[ast.expr, ast.expr] | None = None
    """For the head of a `for` loop: its variable and what it runs over."""
    exit: list[ast.stmt] = field(default_factory=list)


def decompile(code: CodeType) -> ast.FunctionDef:
    instructions = _without_delegation(list(dis.get_instructions(code)))
    handlers = [after.opname for this, after in itertools.pairwise(instructions) if this.opname == "PUSH_EXC_INFO"]
    if set(handlers) - {"WITH_EXCEPT_START"} or code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise no_source("a try statement", code)
    outer = sorted({i.argval for i in instructions if i.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")})
    body = [ast.Global(outer), ast.Nonlocal(list(code.co_freevars)), *_structure(_blocks(code, instructions))]
    tree = ast.FunctionDef(name=code.co_name, args=_parameters(code), body=body, decorator_list=[], returns=None)  # type: ignore[call-overload, unused-ignore]
    tree.lineno = code.co_firstlineno
    return ast.fix_missing_locations(tree)  # type: ignore[no-any-return, unused-ignore]


def _without_delegation(instructions: list[dis.Instruction]) -> list[dis.Instruction]:
    """`yield from` is one statement here, so the loop that sends values to its iterator is dropped."""
    dropped: set[int] = set()
    for before, this in itertools.pairwise(instructions):
        if this.opname == "SEND":
            dropped |= {before.offset, *range(this.offset, this.argval)}
    return [i._replace(opname="NOP") if i.offset in dropped or i.opname == "END_SEND" else i for i in instructions]


def _parameters(code: CodeType) -> ast.arguments:
    names = iter(ast.arg(each) for each in code.co_varnames)
    only, plain, keywords = (
        [next(names) for _ in range(count)]
        for count in (code.co_posonlyargcount, code.co_argcount - code.co_posonlyargcount, code.co_kwonlyargcount)
    )
    star = next(names) if code.co_flags & inspect.CO_VARARGS else None
    stars = next(names) if code.co_flags & inspect.CO_VARKEYWORDS else None
    return ast.arguments(only, plain, star, keywords, [None] * len(keywords), stars, [])


def _blocks(code: CodeType, instructions: list[dis.Instruction]) -> list[_Unit]:
    """The reachable basic blocks, in order."""
    updated = {this.offset: after.offset for this, after in itertools.pairwise(instructions)}
    starts = {0} | {i.argval for i in instructions if i.opname in _JUMPS}
    starts |= {updated.get(i.offset) for i in instructions if i.opname in _JUMPS | _ENDS}
    at = {instruction.offset: instruction for instruction in instructions}
    translator = Translator(code, decompile)
    stacks: dict[int, list[ast.expr]] = {0: []}
    units: dict[int, _Unit] = {}
    while waiting := stacks.keys() - units.keys():
        offset = min(waiting)
        unit = units[offset] = _Unit(offset, [])
        translator.stack, translator.body = list(stacks[offset]), unit.body

        def jump(target: int, stack: list[ast.expr], unit: _Unit = unit) -> list[ast.stmt]:
            moves, stacks[target] = translator.handover(stack, stacks.get(target))
            unit.targets.add(target)
            return [*moves, Goto(target if target > unit.start else -1 - target)]

        while True:
            instruction, offset = at[offset], updated.get(offset, -1)
            if instruction.opname == "FOR_ITER":
                unit.loop = name(translator.temporary(), ast.Store()), translator.stack[-1]
                done = translator.stack[:-1] if sys.version_info < (3, 12) else [*translator.stack, NONE]
                unit.exit = jump(instruction.argval, done)
                translator.stack.append(name(unit.loop[0].id))
            elif instruction.opname in _JUMPS:
                test, stack = translator.condition(instruction)
                if test is None:
                    unit.body += jump(instruction.argval, stack)
                    break
                translator.emit(ast.If(test, jump(instruction.argval, stack), []))
            else:
                translator.step(instruction)
            if instruction.opname in _ENDS:
                break
            if offset in starts:
                unit.body += jump(offset, translator.stack)
                break
    return _without_messages([units[offset] for offset in sorted(units)])


def _without_messages(units: list[_Unit]) -> list[_Unit]:
    """Drop the code that only builds the message of a failed `assert`."""
    doomed: set[int] = set()
    for unit in reversed(units):
        names = {getattr(node, "id", None) for statement in unit.body for node in ast.walk(statement)}
        fails = isinstance(unit.body[-1], ast.Raise) and "AssertionError" in names
        if fails or (unit.targets and unit.targets <= doomed and not unit.loop):
            doomed.add(unit.start)
            unit.body, unit.targets = [ast.Raise(name("AssertionError"))], set()
    return units


def _loop_end(units: list[_Unit], head: int) -> int | None:
    """The last unit of the loop that starts at `head`, taking in any loop that starts inside it."""
    last = None
    for k in range(head, len(units)):
        inside = units[head : (head if last is None else last) + 1]
        if any(unit.start in units[k].targets and unit.start <= units[k].start for unit in inside):
            last = k
    if units[head].loop:  # its body runs up to its exit, even if no path goes round again
        stop = max(units[head].targets)
        last = max(last or head, max(k for k, unit in enumerate(units) if unit.start < stop))
    return last


def _structure(units: list[_Unit], in_loop: bool = False) -> list[ast.stmt]:
    """Nest the units so that every jump leaves an enclosing block."""
    done: list[_Unit] = []
    k = 0
    while k < len(units):
        unit = units[k]
        last = None if in_loop and k == 0 else _loop_end(units, k)
        if last is not None:
            iteration: list[ast.stmt] = [Block(-1 - unit.start, _structure(units[k : last + 1], True))]
            loop = ast.For(*unit.loop, iteration, []) if unit.loop else ast.While(ast.Constant(True), iteration, [])
            unit = _Unit(unit.start, [loop, *unit.exit], set().union(*(inner.targets for inner in units[k : last + 1])))
        if done and isinstance(end := done[-1].body[-1], Goto) and end.label == unit.start:
            done[-1].body.pop()  # it falls through
        sources = [n for n, earlier in enumerate(done) if _jumps_to(earlier.body, unit.start)]
        if sources:
            inner = [statement for earlier in done[sources[0] :] for statement in earlier.body]
            done[sources[0] :] = [_Unit(done[sources[0]].start, [Block(unit.start, inner)])]
        done.append(_Unit(unit.start, list(unit.body)))
        k = (k if last is None else last) + 1
    return [statement for unit in done for statement in unit.body]


def _jumps_to(body: list[ast.stmt], label: int) -> bool:
    for statement in body:
        if isinstance(statement, Goto) and statement.label == label:
            return True
        if isinstance(statement, Block | ast.For | ast.While | ast.If) and _jumps_to(statement.body, label):
            return True
    return False
