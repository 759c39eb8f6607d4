"""What a function's instructions tell about it."""

import dis
import sys
from ctypes import py_object, pythonapi
from functools import cache, cached_property
from itertools import pairwise
from types import CodeType, FrameType

OPTIMIZED, VARARGS, VARKEYWORDS, GENERATOR, COROUTINE, ASYNC_GENERATOR = 0x1, 0x4, 0x8, 0x20, 0x80, 0x200
RETURN, YIELD, RESUME = (dis.opmap[name] for name in ("RETURN_VALUE", "YIELD_VALUE", "RESUME"))
STORE_ATTR = dis.opmap["STORE_ATTR"]
_CONSTANTS = {dis.opmap[name]: name for name in ("LOAD_CONST", "LOAD_COMMON_CONSTANT") if name in dis.opmap}
_RETURN_CONST = dis.opmap.get("RETURN_CONST")
_DELETES = {number for name, number in dis.opmap.items() if name in ("DELETE_FAST", "DELETE_DEREF")}
_STORES = {
    number: name for name, number in dis.opmap.items() if name.startswith(("STORE_FAST", "STORE_DEREF"))
}


def _names(instruction: dis.Instruction) -> tuple[object, ...]:
    """One instruction can name two variables."""
    return instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)


class Body:
    def __init__(self, code: CodeType) -> None:
        self.code, self.opcodes = code, code.co_code[::2]

    @cached_property
    def instructions(self) -> list[dis.Instruction]:
        """These take a millisecond or more, so what is asked of every function looks at the bytes first."""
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
            steps = zip(self.opcodes, code.co_code[1::2], strict=True)
            return all(code.co_consts[at] is None for opcode, at in steps if opcode == _RETURN_CONST)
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
        return any(each.opname in effects for each in self.instructions)

    def drops_argument(self) -> bool:
        """Whether it assigns to a parameter or a free variable, or deletes one."""
        code, parameters = self.code, _parameters(self.code)
        if not code.co_freevars and not _DELETES & {*self.opcodes}:
            return len(unchanged_parameters(code)) < len(parameters)
        held = (*parameters, *code.co_freevars)
        writes = ("STORE_FAST", "DELETE_FAST", "STORE_DEREF", "DELETE_DEREF")
        return any(each.opname.startswith(writes) and each.argval in held for each in self.instructions)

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
        for each in self.instructions:
            if each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                found.append((each.offset, each.argval, names))
                names = names and [*names, each.argval]
            elif each.opname != "EXTENDED_ARG":
                local = "LOAD_FAST" in each.opname or each.opname == "LOAD_DEREF"
                names = [str(_names(each)[-1])] if local else []
        return found

    def stored_attributes(self, sought: set[str]) -> list[str]:
        """Those that it assigns to, and those of `sought` that it may give to `setattr`."""
        names = self.code.co_names
        if "setattr" not in names and len(names) <= 256:
            steps = zip(self.opcodes, self.code.co_code[1::2], strict=True)
            return [names[at] for opcode, at in steps if opcode == STORE_ATTR]
        stored = [each.argval for each in self.instructions if each.opname == "STORE_ATTR"]
        if any(each.opname == "LOAD_GLOBAL" and each.argval == "setattr" for each in self.instructions):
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
    return sum(each.argval == name for each in Body(code).instructions)


@cache
def unchanged_parameters(code: CodeType) -> list[str]:
    """Those that still hold what the caller passed when the function ends, and its free variables."""
    changed = set()
    for opcode, argument in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if opcode in _STORES:
            # An instruction with two halves to its name has two to its argument.
            halves = [argument >> 4, argument & 15] if _STORES[opcode].count("FAST") == 2 else [argument]
            changed.update(halves[: _STORES[opcode].count("STORE")])
    kept = [name for number, name in enumerate(_parameters(code)) if number not in changed]
    return [*kept, *code.co_freevars]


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
    following = frame.f_code.co_code[frame.f_lasti + 2 :: 2].lstrip(b"\0")  # past the call's caches
    names = [dis.opname[opcode] for opcode in following[:2]]
    return names[0] == "BEFORE_WITH" or names == ["COPY", "LOAD_SPECIAL"]  # the second from Python 3.14 on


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
