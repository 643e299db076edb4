"""Turn the instructions of Python 3.11 to 3.14 into statements, with a temporary for each value on the stack."""

from __future__ import annotations

import ast
import dis
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from ...dispatch.registry import Builtin
from ...program import Unsupported


class Block(ast.stmt):
    """Statements that a `Goto` with this label leaves."""

    _fields = ("label", "body")

    def __init__(self, label: int, body: list[ast.stmt]) -> None:
        self.label, self.body = label, body


class Goto(ast.stmt):
    _fields = ("label",)

    def __init__(self, label: int) -> None:
        self.label = label


class Move(ast.stmt):
    """Assigns variables to others all at once, whether or not they have values."""

    _fields = ("targets", "values")

    def __init__(self, targets: list[ast.Name], values: list[ast.expr]) -> None:
        self.targets, self.values = targets, values


def _constant(value: Any) -> ast.expr:
    return ast.Constant(value)


NONE = _constant(None)
NULL = _constant(None)
"""CPython's placeholder beside a callable. It is told from NONE by identity."""
_NOTHING = _constant(Builtin(lambda *args: None))
_IGNORED = {"RESUME", "NOP", "CACHE", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "MAKE_CELL", "NOT_TAKEN", "TO_BOOL"}
_IGNORED |= {"GET_ITER", "DELETE_FAST"}
_BINARY = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "//": ast.FloorDiv, "%": ast.Mod, "**": ast.Pow}
_BINARY |= {"@": ast.MatMult, "<<": ast.LShift, ">>": ast.RShift, "&": ast.BitAnd, "|": ast.BitOr, "^": ast.BitXor}
_COMPARISONS = {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE, "==": ast.Eq, "!=": ast.NotEq}
_UNARY = {"NEGATIVE": ast.USub, "POSITIVE": ast.UAdd, "INVERT": ast.Invert, "NOT": ast.Not}
_COLLECT = {"LIST_APPEND": "append", "LIST_EXTEND": "extend", "DICT_UPDATE": "update", "DICT_MERGE": "update"}
_COLLECT |= {"SET_ADD": "add", "SET_UPDATE": "update"}


def name(identifier: str, context: ast.expr_context | None = None) -> ast.Name:
    return ast.Name(identifier, context or ast.Load())


def no_source(what: str, code: CodeType) -> Unsupported:
    error = Unsupported(f"{what} does not compile without the function's source text", "Define the function in a file")
    error.places = [f"{code.co_filename}:{code.co_firstlineno}"]
    return error


class Translator:
    """Runs instructions on a stack of expressions, and appends statements to `body`."""

    def __init__(self, code: CodeType, decompile: Callable[[CodeType], ast.FunctionDef]) -> None:
        self.code, self.decompile = code, decompile
        self.stack: list[ast.expr] = []
        self.body: list[ast.stmt] = []
        self.line = code.co_firstlineno
        self.count = 0
        self.keywords: tuple[str, ...] = ()
        self.saved: set[str] = set()  # temporaries that hold a variable which a comprehension shadows
        self.renamed: dict[str, str] = {}  # a comprehension's variables that closures may keep after it ends
        self.functions: dict[str, ast.FunctionDef] = {}

    def temporary(self) -> str:
        self.count += 1
        return f".t{self.count}"

    def emit(self, statement: ast.stmt) -> None:
        statement.lineno = self.line
        self.body.append(statement)

    def push(self, value: ast.expr) -> None:
        """Evaluate now, as the instruction does."""
        target = self.temporary()
        self.emit(ast.Assign([name(target, ast.Store())], value))
        self.stack.append(name(target))

    def pop(self, count: int) -> list[ast.expr]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def handover(self, stack: list[ast.expr], agreed: list[ast.expr] | None) -> tuple[list[ast.stmt], list[ast.expr]]:
        """The statements that put a stack where the next block expects it, and that block's stack."""
        if agreed is None:
            kept = self.saved | self.functions.keys()
            agreed = [v if v is NULL or getattr(v, "id", "") in kept else name(f".s{k}") for k, v in enumerate(stack)]
        pairs = [
            (name(home.id, ast.Store()), value)
            for home, value in zip(agreed, stack, strict=True)
            if isinstance(home, ast.Name) and getattr(value, "id", "") != home.id
        ]
        return [Move(*map(list, zip(*pairs, strict=True)))] if pairs else [], agreed

    def condition(self, instruction: dis.Instruction) -> tuple[ast.expr | None, list[ast.expr]]:
        """When a jump is taken, and the stack it then leaves."""
        op = instruction.opname
        if "_IF_" not in op:
            return None, self.stack
        value = self.stack.pop()
        if op.endswith("NONE"):
            return ast.Compare(value, [ast.IsNot() if "NOT" in op else ast.Is()], [NONE]), self.stack
        test = ast.UnaryOp(ast.Not(), value) if "FALSE" in op else value
        return test, [*self.stack, value] if op.endswith("OR_POP") else self.stack

    def step(self, instruction: dis.Instruction) -> None:
        op = instruction.opname
        self.line = (instruction.positions and instruction.positions.lineno) or self.line
        if op in _IGNORED:
            return
        if op == "CALL_INTRINSIC_1":
            op = instruction.argrepr.removeprefix("INTRINSIC_")
        if "_FAST" in op and op != "LOAD_FAST_AND_CLEAR":
            verbs = [word for word in op.split("_") if word in ("LOAD", "STORE")]
            for verb, local in zip(verbs, instruction.argval if len(verbs) > 1 else [instruction.argval], strict=True):
                self._local(verb, local)
        elif op.startswith("UNARY_"):
            self.push(ast.UnaryOp(_UNARY[op[6:]](), self.stack.pop()))
        elif op in _COLLECT:
            value = self.stack.pop()
            self.emit(ast.Expr(ast.Call(ast.Attribute(self.stack[-instruction.argval], _COLLECT[op]), [value], [])))
        elif handler := getattr(self, f"_{op.lower()}", None):
            handler(instruction)
        else:
            raise no_source(f"the instruction {op}", self.code)

    def _local(self, verb: str, local: str) -> None:
        if verb == "STORE":
            if getattr(self.stack[-1], "id", "") in self.saved:
                self.renamed.pop(local, None)
            self.emit(Move([name(local, ast.Store())], [self.stack.pop()]))
        elif local in self.code.co_cellvars + self.code.co_freevars:
            self.stack.append(NONE)  # a cell for a closure; the interpreter finds those by name
        else:
            self.push(name(local))

    def _load_fast_and_clear(self, i: dis.Instruction) -> None:
        self.saved.add(spare := self.temporary())
        self.emit(Move([name(spare, ast.Store())], [name(i.argval)]))
        self.stack.append(name(spare))
        if i.argval in self.code.co_cellvars:
            self.renamed[i.argval] = f"{i.argval}.{i.offset}"

    def _load_const(self, i: dis.Instruction) -> None:
        self.stack.append(_constant(i.argval))

    def _load_common_constant(self, i: dis.Instruction) -> None:
        self.stack.append(_constant((AssertionError, NotImplementedError, tuple, all, any)[i.arg or 0]))

    def _load_closure(self, i: dis.Instruction) -> None:
        self.stack.append(NONE)

    def _push_null(self, i: dis.Instruction) -> None:
        self.stack.append(NULL)

    def _load_deref(self, i: dis.Instruction) -> None:
        self.push(name(self.renamed.get(i.argval, i.argval)))

    def _load_global(self, i: dis.Instruction) -> None:
        self.push(name(i.argval))
        if (i.arg or 0) & 1:
            self.stack.insert(len(self.stack) - (sys.version_info < (3, 13)), NULL)

    def _store_deref(self, i: dis.Instruction) -> None:
        self._local("STORE", self.renamed.get(i.argval, i.argval))

    def _load_attr(self, i: dis.Instruction) -> None:
        self.push(ast.Attribute(self.stack.pop(), i.argval))
        if i.opname == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (i.arg or 0) & 1):
            self.stack.append(NULL)

    def _load_super_attr(self, i: dis.Instruction) -> None:
        function, *args = self.pop(3)
        self.push(ast.Attribute(ast.Call(function, args, []), i.argval))
        self.stack += [NULL] * ((i.arg or 0) & 1)

    def _store_attr(self, i: dis.Instruction) -> None:
        value, owner = self.pop(2)
        self.emit(ast.Assign([ast.Attribute(owner, i.argval, ast.Store())], value))

    def _pop_top(self, i: dis.Instruction) -> None:
        self.pop(2 if i.opname == "END_FOR" and sys.version_info < (3, 13) else 1)

    _load_small_int, _return_generator, _store_global, _load_method = (
        _load_const,
        _load_closure,
        _store_deref,
        _load_attr,
    )
    _load_assertion_error, _end_for, _pop_iter = _load_common_constant, _pop_top, _pop_top

    def _copy(self, i: dis.Instruction) -> None:
        self.stack.append(self.stack[-i.argval])

    def _swap(self, i: dis.Instruction) -> None:
        self.stack[-1], self.stack[-i.argval] = self.stack[-i.argval], self.stack[-1]

    def _binary_op(self, i: dis.Instruction) -> None:
        if i.argrepr == "[]":
            return self._binary_subscr(i)
        left, right = self.pop(2)
        if i.argrepr in _BINARY:
            return self.push(ast.BinOp(left, _BINARY[i.argrepr](), right))
        self.push(left)
        self.emit(ast.AugAssign(name(f".t{self.count}", ast.Store()), _BINARY[i.argrepr[:-1]](), right))

    def _compare_op(self, i: dis.Instruction) -> None:
        left, right = self.pop(2)
        pair = {"IS_OP": (ast.Is, ast.IsNot), "CONTAINS_OP": (ast.In, ast.NotIn)}.get(i.opname)
        self.push(ast.Compare(left, [(pair[i.argval] if pair else _COMPARISONS[i.argval])()], [right]))

    def _build_slice(self, i: dis.Instruction) -> None:
        self.push(ast.Slice(*self.pop(i.argval or 2)))

    def _binary_subscr(self, i: dis.Instruction) -> None:
        if i.opname.endswith("SLICE"):
            self._build_slice(i)
        owner, key = self.pop(2)
        if i.opname.startswith("BINARY"):
            self.push(ast.Subscript(owner, key))
        else:
            self.emit(ast.Assign([ast.Subscript(owner, key, ast.Store())], self.stack.pop()))

    def _delete_subscr(self, i: dis.Instruction) -> None:
        owner, key = self.pop(2)
        self.emit(ast.Delete([ast.Subscript(owner, key, ast.Del())]))

    def _get_yield_from_iter(self, i: dis.Instruction) -> None:
        self.push(ast.YieldFrom(self.stack.pop()))

    _is_op = _contains_op = _compare_op
    _binary_slice = _store_subscr = _store_slice = _binary_subscr

    def _build_tuple(self, i: dis.Instruction) -> None:
        self.push((ast.Tuple if i.opname == "BUILD_TUPLE" else ast.List)(self.pop(i.argval)))

    def _build_set(self, i: dis.Instruction) -> None:
        self.push(ast.Call(_constant(set), [ast.Tuple(self.pop(i.argval))], []))

    def _build_string(self, i: dis.Instruction) -> None:
        self.stack.append(ast.JoinedStr(self.pop(i.argval)))

    _build_list = _build_tuple

    def _convert_value(self, i: dis.Instruction) -> None:
        self.stack.append(ast.FormattedValue(self.stack.pop(), b"sra"[(i.arg or 0) - 1], None))

    def _format_value(self, i: dis.Instruction) -> None:
        flags = i.arg or 0
        spec = self.stack.pop() if flags & 4 or i.opname == "FORMAT_WITH_SPEC" else None
        self.stack.append(ast.FormattedValue(self.stack.pop(), (-1, *b"sra")[flags & 3], spec))

    _format_simple = _format_with_spec = _format_value

    def _list_to_tuple(self, i: dis.Instruction) -> None:
        self.push(ast.Tuple([ast.Starred(self.stack.pop())]))

    def _build_map(self, i: dis.Instruction) -> None:
        parts = self.pop(2 * i.argval)
        self.push(ast.Dict(list(parts[::2]), parts[1::2]))

    def _build_const_key_map(self, i: dis.Instruction) -> None:
        keys: Any = self.stack.pop()
        self.push(ast.Dict([_constant(key) for key in keys.value], self.pop(i.argval)))

    def _map_add(self, i: dis.Instruction) -> None:
        key, value = self.pop(2)
        self.emit(ast.Assign([ast.Subscript(self.stack[-i.argval], key, ast.Store())], value))

    def _unpack_sequence(self, i: dis.Instruction) -> None:
        starred = i.opname == "UNPACK_EX"
        names = [self.temporary() for _ in range((i.argval & 255) + (i.argval >> 8) + 1 if starred else i.argval)]
        targets: list[ast.expr] = [name(each, ast.Store()) for each in names]
        if starred:
            targets[i.argval & 255] = ast.Starred(targets[i.argval & 255], ast.Store())
        self.emit(ast.Assign([ast.Tuple(targets, ast.Store())], self.stack.pop()))
        self.stack += map(name, reversed(names))

    _unpack_ex = _unpack_sequence

    def _kw_names(self, i: dis.Instruction) -> None:
        self.keywords = self.code.co_consts[i.arg or 0]

    def _call(self, i: dis.Instruction) -> None:
        names = self.stack.pop().value if i.opname == "CALL_KW" else self.keywords  # type: ignore[attr-defined]
        function, *args = (value for value in self.pop(i.argval + 2) if value is not NULL)
        split, self.keywords = len(args) - len(names), ()
        self.push(
            ast.Call(function, args[:split], [ast.keyword(*pair) for pair in zip(names, args[split:], strict=True)])
        )

    _call_kw = _call

    def _call_function_ex(self, i: dis.Instruction) -> None:
        count = 4 if sys.version_info >= (3, 14) or (i.arg or 0) & 1 else 3
        function, args, *options = (value for value in self.pop(count) if value is not NULL)
        self.push(ast.Call(function, [ast.Starred(args)], [ast.keyword(None, value) for value in options]))

    def _make_function(self, i: dis.Instruction) -> None:
        code: Any = self.stack.pop()
        tree = self.decompile(code.value)
        tree.name = self.temporary()
        self.functions[tree.name] = tree
        vars(tree)["renamed"] = dict(self.renamed)
        self.emit(tree)
        for flag in (8, 4, 2, 1):
            if (i.arg or 0) & flag:
                self._attach(tree, flag, self.stack.pop())
        self.stack.append(name(tree.name))

    def _set_function_attribute(self, i: dis.Instruction) -> None:
        self._attach(self.functions[self.stack[-1].id], i.arg or 0, self.stack.pop(-2))  # type: ignore[attr-defined]

    def _attach(self, tree: ast.FunctionDef, flag: int, value: ast.expr) -> None:
        if flag == 2:
            vars(tree)["keyword_defaults"] = value
        if flag == 1:
            tree.args.defaults = [ast.Starred(value)]

    def _return_value(self, i: dis.Instruction) -> None:
        self.emit(ast.Return(_constant(i.argval) if i.opname == "RETURN_CONST" else self.stack.pop()))

    _return_const = _return_value

    def _yield_value(self, i: dis.Instruction) -> None:
        self.push(ast.Yield(self.stack.pop()))

    def _raise_varargs(self, i: dis.Instruction) -> None:
        self.emit(ast.Raise(self.pop(i.argval)[0]))

    def _before_with(self, i: dis.Instruction) -> None:
        self.emit(ast.With([ast.withitem(self.stack.pop())], []))
        self.stack += [_NOTHING, NONE if i.opname == "BEFORE_WITH" else NULL]

    _load_special = _before_with

    def _import_name(self, i: dis.Instruction) -> None:
        level, names = (getattr(value, "value", None) for value in self.pop(2))
        target = self.temporary()
        if names:  # submodules among the names are imported, and so become attributes
            self.emit(ast.ImportFrom(i.argval, [ast.alias(each, target) for each in names], level or 0))
        self.emit(ast.Import([ast.alias("." * (level or 0) + i.argval, target)]))
        if not names:
            self.emit(ast.Import([ast.alias(i.argval.split(".")[0], target)]))
        self.stack.append(name(target))

    def _import_from(self, i: dis.Instruction) -> None:
        self.push(ast.Attribute(self.stack[-1], i.argval))
