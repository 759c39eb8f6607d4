"""What a function's instructions tell about it."""

import dis
import sys
from collections.abc import Iterator
from ctypes import py_object, pythonapi
from functools import cache, cached_property
from itertools import count, pairwise
from types import CodeType, FrameType

OPTIMIZED, VARARGS, VARKEYWORDS, GENERATOR, COROUTINE, ASYNC_GENERATOR = 0x1, 0x4, 0x8, 0x20, 0x80, 0x200
IMMUTABLE_TYPE = 1 << 8
"""A flag of most classes that are written in C."""
RETURN, YIELD, RESUME = (dis.opmap[name] for name in ("RETURN_VALUE", "YIELD_VALUE", "RESUME"))
_ENTER = bytes(
    dis.opmap[name] for name in (["BEFORE_WITH"] if sys.version_info < (3, 14) else ["COPY", "LOAD_SPECIAL"])
)
_NAME_SHIFTS = {"LOAD_GLOBAL": 1, "LOAD_ATTR": int(sys.version_info >= (3, 12)), "LOAD_SUPER_ATTR": 2}
"""How many bits of these instructions' arguments are flags."""
_WITH_NAMES, _WITH_VARIABLES = {*dis.hasname}, {*dis.haslocal, *dis.hasfree}
_CONSTANTS = {dis.opmap[name]: name for name in ("LOAD_CONST", "LOAD_COMMON_CONSTANT") if name in dis.opmap}
_RETURN_CONST, _PRECALL = dis.opmap.get("RETURN_CONST"), dis.opmap.get("PRECALL")


def steps(code: CodeType) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Yield each instruction's offset, its operation, and the one or two names that it uses, if any."""
    # `dis.get_instructions` takes ten times as long, and this is asked of every function that matters.
    cells = (name for name in code.co_cellvars if name not in code.co_varnames)
    variables, argument = (*code.co_varnames, *cells, *code.co_freevars), 0
    for offset, opcode, low in zip(count(0, 2), code.co_code[::2], code.co_code[1::2]):
        if not opcode:  # a cache
            continue
        operation, argument = dis.opname[opcode], argument << 8 | low
        if operation == "EXTENDED_ARG":
            continue
        if opcode in _WITH_NAMES:
            yield offset, operation, (code.co_names[argument >> _NAME_SHIFTS.get(operation, 0)],)
        elif opcode not in _WITH_VARIABLES:
            yield offset, operation, ()
        elif operation.count("FAST") == 2:
            yield offset, operation, (variables[argument >> 4], variables[argument & 15])
        else:
            yield offset, operation, (variables[argument],)
        argument = 0


class Body:
    def __init__(self, code: CodeType) -> None:
        self.code, self.opcodes = code, code.co_code[::2]

    @cached_property
    def instructions(self) -> list[dis.Instruction]:
        """These take a millisecond or more, so `steps` is used wherever it tells enough."""
        return list(dis.get_instructions(self.code))

    def start(self) -> int:
        """Where a frame stands when it is called, as opposed to resumed."""
        return 2 * self.opcodes.index(RESUME)

    def is_void(self) -> bool:
        """Whether it can return nothing but the constant None."""
        returned = (self.opcodes[at - 1] for at, opcode in enumerate(self.opcodes) if opcode == RETURN)
        if any(opcode not in _CONSTANTS for opcode in returned):
            return False
        code = self.code
        if RETURN not in self.opcodes and len(code.co_consts) <= 256:
            pairs = zip(self.opcodes, code.co_code[1::2], strict=True)
            return all(code.co_consts[at] is None for opcode, at in pairs if opcode == _RETURN_CONST)
        for before, each in pairwise(self.instructions):
            if each.opname == "RETURN_CONST" and each.argval is not None:
                return False
            constant = before.opname in _CONSTANTS.values()
            plain = constant and before.argval is None and not each.is_jump_target
            if each.opcode == RETURN and not plain:
                return False
        return True

    def has_effect(self) -> bool:
        effects = ("CALL", "CALL_KW", "CALL_FUNCTION_EX", "STORE_ATTR", "STORE_SUBSCR", "STORE_GLOBAL")
        return any(operation in effects for _, operation, _ in steps(self.code))

    def drops_argument(self) -> bool:
        """Whether it assigns to a parameter or a free variable, or deletes one."""
        return not _written(self.code, "STORE", "DELETE").isdisjoint(
            (*_parameters(self.code), *self.code.co_freevars)
        )

    def own_attributes(self) -> set[str]:
        """Each `x` of `self.x`."""
        return {
            name
            for _, name, before in self.attribute_loads
            if before and (*before,) == self.code.co_varnames[:1]
        }

    @cached_property
    def attribute_loads(self) -> list[tuple[int, str, list[str]]]:
        """For each `a.b.c` that starts at a local variable: the offset, `c`, and the names before it."""
        found, names = [], list[str]()
        for offset, operation, used in steps(self.code):
            if operation in ("LOAD_ATTR", "LOAD_METHOD"):
                found.append((offset, used[0], names))
                names = names and [*names, *used]
            else:
                names = [used[-1]] if "LOAD_FAST" in operation or operation == "LOAD_DEREF" else []
        return found

    def stored_attributes(self, sought: set[str]) -> list[str]:
        """Those that it assigns to, and those of `sought` that it may give to `setattr`."""
        if dis.opmap["STORE_ATTR"] not in self.opcodes and "setattr" not in self.code.co_names:
            return []
        uses = [(operation, names[0]) for _, operation, names in steps(self.code) if names]
        stored = [name for operation, name in uses if operation == "STORE_ATTR"]
        if ("LOAD_GLOBAL", "setattr") in uses:
            stored += [each for each in self.code.co_consts if type(each) is str and each in sought]
        return stored

    def with_blocks(self) -> list[range]:
        """The offsets from which an exception leads to an `__exit__`."""
        exits = {a.offset for a, b in pairwise(self.instructions) if b.opname == "WITH_EXCEPT_START"}
        spans: dict[int, range] = {}
        for entry in dis.Bytecode(self.code).exception_entries:  # type: ignore[attr-defined]
            if entry.target in exits:
                spans[entry.target] = range(spans.get(entry.target, range(entry.start, 0)).start, entry.end)
        return list(spans.values())


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that it names, also in the functions and classes that it defines."""
    inner = (each for each in code.co_consts if type(each) is CodeType)
    return [*code.co_names, *(name for each in inner for name in names_in(each))]


@cache
def mentions(code: CodeType, name: str) -> int:
    """How many of its instructions use the name."""
    return sum(name in names for _, _, names in steps(code))


@cache
def unchanged_parameters(code: CodeType) -> list[str]:
    """Those that still hold what the caller passed when the function ends, and its free variables."""
    changed = _written(code, "STORE")
    return [*(name for name in _parameters(code) if name not in changed), *code.co_freevars]


def _written(code: CodeType, *verbs: str) -> set[str]:
    """The variables that it stores or deletes. `STORE_FAST_LOAD_FAST` only reads the second of its two."""
    starts = tuple(f"{verb}_{place}" for verb in verbs for place in ("FAST", "DEREF"))
    writes = ((operation, names) for _, operation, names in steps(code) if operation.startswith(starts))
    return {name for operation, names in writes for name in names[: 1 if "LOAD" in operation else 2]}


def saves_attribute(frame: FrameType) -> bool:
    """Whether it is fetching an attribute as a value, and not as a method to call at once."""
    opcode, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return opcode == dis.opmap["LOAD_ATTR"] and (sys.version_info < (3, 12) or not argument & 1)


def is_exiting(frame: FrameType) -> bool:
    """Whether the line that it stands at ends the program, as `sys.exit()` does."""
    here = (
        each
        for each in Body(frame.f_code).instructions
        if each.positions and each.positions.lineno == frame.f_lineno
    )
    return any(each.argval in ("exit", "SystemExit") for each in here)


def enters_result(frame: FrameType) -> bool:
    """Whether a `with` block takes the result of the call that it is making."""
    return _next_opcodes(frame).startswith(_ENTER)


def returns_result(frame: FrameType) -> bool:
    """Whether it returns the result of the call that it is making, and does nothing else with it."""
    return RETURN in _next_opcodes(frame)[:1]


def _next_opcodes(frame: FrameType) -> bytes:
    code, at = frame.f_code.co_code, frame.f_lasti
    following = code[at + 2 : at + 64 : 2].replace(b"\0", b"")  # without the caches
    # Python 3.11 makes a frequent call one instruction early.
    return following[1:] if code[at] == _PRECALL else following


def is_pause(code: CodeType, value: object) -> bool:
    """Whether what the code yields is only an `await` that has to wait."""
    awaits = code.co_flags & (COROUTINE | ASYNC_GENERATOR)
    return bool(awaits) and type(value).__name__ != "async_generator_wrapped_value"


def argument(frame: FrameType, name: str) -> object:
    """A variable's value, read so that the frame's variables live no longer than they would have."""
    variables = frame.f_locals
    value = variables.get(name)
    if sys.version_info < (3, 13):
        # That was a snapshot, and Python copies it back when the hook ends, unless that is done already.
        pythonapi.PyFrame_LocalsToFast(py_object(frame), 0)
        variables.clear()
    return value


def _parameters(code: CodeType) -> tuple[str, ...]:
    starred = (code.co_flags & (VARARGS | VARKEYWORDS)).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
