"""Writes the statements of a packed program as GLSL."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .. import ir
from ..errors import Span
from ..types import BOOL, INDEX, Type
from .bit_merges import possible_merges
from .dialect import Dialect, NeedsDoubles
from .formats import texel_numbers
from .layout import Format
from .lists import BANK_BITS, banks, chosen, fills, in_memory, thrifty_fills
from .relays import steady_fetches
from .spellings import declared, from_bits, is_double_arithmetic, literal, operation, to_bits, type_name
from .texels import Fetch
from .vector_maths import groups_of_four

# A fragment's `fault` holds the lowest of these codes that applies. Checks count up from FIRST_CHECK in
# program order and loops stop at a fault, so the lowest is the first, and not one of its consequences.
ABANDONED, LOOPS_CUT, FIRST_CHECK, NO_FAULT = 0, 1, 2, 0xFFFFFFFF

_MOST_UNROLLED_BY_DRIVERS = 32  # passes
_LONGEST_CHAIN = 5
_LONGEST_THRIFTY_CHAIN = 12


def comment(text: str) -> str:
    """User's text as a one-line comment. Drivers reject other characters, or splice lines at a backslash."""
    text = text.replace("#include", "# include")  # moderngl would act on it, even here
    return "// " + re.sub(r"[^ -\[\]-~]", "?", text.strip())[:160]


def _stem(wish: str) -> str:
    stem = "_".join(re.findall(r"[A-Za-z0-9]+", wish))[:40]
    return stem if stem[:1].isalpha() and not stem.lower().startswith(("gl", "gk")) else "t"


class BodyWriter:
    def __init__(self, program: ir.Program, dialect: Dialect) -> None:
        self.program = program
        self.dialect = dialect
        self.lines: list[str] = []
        self.uniforms: dict[ir.Uniform, str] = {}
        self.arrays: dict[int, list[str]] = {}  # the sampler of each plane
        self.natives: dict[ir.Native, tuple[str, str]] = {}
        self.faults: list[ir.Fault] = []
        self.names: dict[object, str] = {ir.coord(0): "texel.x", ir.coord(1): "texel.y"}
        self._merges = possible_merges(program.body)
        self.steady_ops, self.steady_fetches = steady_fetches(program, dialect)
        self.in_memory = in_memory(program.body)
        self._unwritten: dict[ir.Table, dict[int, str]] = {}  # items that wait to go to memory together
        self.depth = 1
        self._chain = 0  # loops in a row
        self._quoted: tuple[str, int] | None = None

    def line(self, text: str) -> None:
        self.lines.append("    " * min(self.depth, 20) + text)

    def name(self, node: object, wish: str = "") -> str:
        """A new name. The number keeps it clear of GLSL's own words, and of every other name."""
        name = self.names[node] = f"{_stem(wish) if wish else 't'}_{len(self.names)}"
        return name

    def atom(self, value: ir.Value) -> str:
        name = self.names.get(value)
        if name is not None:
            return name
        if isinstance(value, ir.Uniform):
            name = self.uniforms[value] = self.name(value, self._describe(value.source))
            return name
        if isinstance(value, ir.Undefined):
            return literal(ir.const(value.type, 1))
        assert isinstance(value, ir.Const), f"nothing defines this {type(value).__name__}"
        return literal(value)

    def _describe(self, source: ir.Source) -> str:
        kind, item, axis = source
        if kind == "scalar":
            return self.program.scalars[item].name
        owner = "output" if kind == "extent" or item < 0 else self.program.arrays[item].name
        return f"{owner}_{kind}{axis}"

    def _quote(self, span: Span | None) -> None:
        if span is not None and (span.file, span.line) != self._quoted:
            self._quoted = span.file, span.line
            self.line(comment(f"{span.function}, line {span.line}: {span.text.strip()}"))

    def block(self, block: ir.Block) -> None:
        groups = groups_of_four(block.statements)
        for statement in block.statements:
            if type(statement) is ir.Op and statement not in groups:
                self._quote(statement.span)
                self._op(statement)
                continue
            self._quote(statement.fault.span if isinstance(statement, ir.Check) else statement.span)
            if ir.blocks_of(statement):
                self._flush(*self._unwritten)
            match statement:
                case ir.Op() if len(group := groups.get(statement, [])) > 1:
                    if statement is group[0]:
                        self._by_four(group)
                case ir.Op():
                    self._op(statement)
                case Fetch():
                    self._fetch(statement)
                case ir.Check(holds, fault):
                    code = FIRST_CHECK + len(self.faults)
                    self.faults.append(fault)
                    self.line(f"if (!{self.atom(holds)}) fault = min(fault, {code}u);  // {fault.kind.value}")
                case ir.If():
                    self._branch(statement)
                case ir.Loop():
                    self.loop(statement)
                case ir.Table():
                    self._table(statement)
                case ir.Read():
                    self._read(statement)
                case ir.Store():
                    self._store(statement)
                case ir.Call():
                    self._call(statement)
                case ir.Load() | ir.Recall() | ir.Write() | ir.TargetOp():
                    self.access(statement)
                case _:
                    ir.assert_never(statement)
        self._flush(*self._unwritten)

    def access(self, statement: ir.Load | ir.Recall | ir.Write | ir.TargetOp) -> None:
        """For the writers of kernels that write to arrays."""
        raise AssertionError(f"a packed program has no {type(statement).__name__}")

    def _op(self, op: ir.Op) -> None:
        text = operation(op, list(map(self.atom, op.args)))
        if not self.dialect.doubles and is_double_arithmetic(op):
            raise NeedsDoubles(op.span)
        if op.type.is_float:
            keep = "gk_keep_double" if op.type.bits == 64 else "gk_keep"
            self.line(f"{declared(op.type)} {self.name(op)} = {keep}({text});")
        elif op.type.is_bool and op.args[0].type.is_float:  # or compilers assume that there is no NaN
            self.line(f"gk_precise bool {self.name(op)} = gk_keep_test({text});")
        elif op in self._merges:
            self.line(f"{type_name(op.type)} {self.name(op)} = ({text}) | {from_bits(op.type, 'gk_zero')};")
        else:
            self.line(f"{type_name(op.type)} {self.name(op)} = {text};")

    def _by_four(self, ops: Sequence[ir.Op]) -> None:
        operands = ", ".join([*(self.atom(op.args[0]) for op in ops), "0.0", "0.0"][:4])
        name = self.name(("four", ops[0]))
        self.line(f"gk_precise vec4 {name} = gk_{ops[0].name}4(vec4({operands}));")
        for op, component in zip(ops, "xyzw", strict=False):
            self.line(f"gk_precise float {self.name(op)} = gk_keep({name}.{component});")

    def _fetch(self, fetch: Fetch) -> None:
        array = self.program.arrays[fetch.array]
        wish, element = array.name, array.type.element
        format = self.format_of(element)
        if fetch.array not in self.arrays:
            planes = range(format.planes)
            self.arrays[fetch.array] = [self.name((fetch.array, plane), wish) for plane in planes]
        texel = self.texel(fetch)
        if fetch in self.steady_fetches:
            texel = f"gk_steady({self.steady_fetches.index(fetch)}, {texel})"
        self.spread(fetch.results, *texel_numbers(element, format, texel), wish)

    def texel(self, fetch: Fetch) -> str:
        position = f"ivec2({', '.join(map(self.atom, fetch.args))})"
        return f"texelFetch({self.arrays[fetch.array][fetch.plane]}, {position}, 0)"

    def format_of(self, element: Type) -> Format:
        return Format.of(element, self.dialect.normalised_bytes)

    def _call(self, call: ir.Call) -> None:
        from .natives import embed  # few programs need it, so start-up leaves it out

        function = call.function
        if function not in self.natives:
            self.natives[function] = embed(function, len(self.natives))
        atoms = iter([self.atom(arg) for arg in call.args])
        args = ", ".join(
            f"{type_name(type, width)}({', '.join(next(atoms) for _ in range(width))})"
            for type, width in function.parameters
        )
        declaration = f"{type_name(*function.result)} {{}} = {self.natives[function][1]}({args});"
        parts = ["{}.x", "{}.y", "{}.z", "{}.w"] if len(call.results) > 1 else ["{}"]
        self.spread(call.results, declaration, parts, function.name)

    def spread(
        self, results: Sequence[ir.Variable], declaration: str, parts: Sequence[str], wish: str
    ) -> None:
        """Declare one variable, and name each result as a part of it. The formats have a field for it."""
        name = self.name(results[0], wish)
        self.line(declaration.format(name))
        self.names.update((result, part.format(name)) for result, part in zip(results, parts, strict=False))

    def _table(self, table: ir.Table) -> None:
        atoms, size, type = list(map(self.atom, table.items)), len(table.items), type_name(table.type)
        name = self.name(table, "list")
        declare = self.declare_in_memory if table in self.in_memory else self.line
        if table not in self.in_memory or table.is_constant:
            declare(f"{type} {name}[{size}] = {type}[]({', '.join(atoms)});")
            return
        for array, places in self._arrays_of(table).items():
            declare(f"{type} {array}[{len(places)}];")
        self._unwritten[table] = {
            place: atoms[place]
            for place, item in enumerate(table.items)
            if not isinstance(item, ir.Undefined)
        }

    def declare_in_memory(self, declaration: str) -> None:
        self.line(declaration)

    def _arrays_of(self, table: ir.Table) -> dict[str, range]:
        name = self.names[table]
        return banks(name, table) if table in self.in_memory else {name: range(len(table.items))}

    def _flush(self, *tables: ir.Table) -> None:
        fill = thrifty_fills if self.dialect.thrifty else fills
        for table in tables:
            waiting = self._unwritten.pop(table, {})
            for array, places in self._arrays_of(table).items():
                own = {k: waiting[place] for k, place in enumerate(places) if place in waiting}
                loops, left = fill(array, len(places), own) if self.dialect.indexed_stores else ([], own)
                for loop in loops:
                    self.break_chain()
                    self.line(loop)
                for place, item in left.items():
                    self.line(f"{array}[{place}] = {item};")

    def _store(self, store: ir.Store) -> None:
        table, index, value = store.table, store.index, self.atom(store.value)
        if isinstance(index, ir.Const):
            if table in self.in_memory:
                self._unwritten.setdefault(table, {})[_place(table, index)] = value
            else:
                self.line(f"{self._item(table, index)} = {value};")
            return
        self._flush(table)
        if self.dialect.indexed_stores and table in self.in_memory:
            items = self._item_in_each_bank(table, index)
            for bank, item in enumerate(items):
                test = f"if ({self.atom(index)} >> {BANK_BITS} == {bank}) " if len(items) > 1 else ""
                self.line(f"{test}{item} = {value};")
            return
        for array, places in self._arrays_of(table).items():
            for k, place in enumerate(places):
                self.line(f"{array}[{k}] = {self.atom(index)} == {place} ? {value} : {array}[{k}];")

    def _read(self, read: ir.Read) -> None:
        table, index, waiting = read.table, read.index, None
        if isinstance(index, ir.Const):
            waiting = self._unwritten.get(table, {}).get(_place(table, index))
        else:
            self._flush(table)
        self.line(f"{type_name(read.type)} {self.name(read)} = {waiting or self._item(table, index)};")

    def item_at(self, table: ir.Table, index: str) -> str:
        """An expression for an item of a table in memory."""
        variable = ir.Variable(INDEX)
        self.names[variable] = f"({index})"
        return self._item(table, variable)

    def _item(self, table: ir.Table, index: ir.Value) -> str:
        if isinstance(index, ir.Const):
            place, arrays = _place(table, index), self._arrays_of(table).items()
            return next(f"{array}[{place - places.start}]" for array, places in arrays if place in places)
        if table in self.in_memory:
            return chosen(self._item_in_each_bank(table, index), f"({self.atom(index)} >> {BANK_BITS})")
        return chosen([f"{self.names[table]}[{k}]" for k in range(len(table.items))], self.atom(index))

    def _item_in_each_bank(self, table: ir.Table, index: ir.Value) -> list[str]:
        items = []
        for array, places in self._arrays_of(table).items():
            offset = f"{self.atom(index)} - {places.start}" if places.start else self.atom(index)
            # An idle lane's index may be anything, and GPUs do not forgive that.
            items.append(f"{array}[min(uint({offset}), {len(places) - 1}u)]")
        return items

    def _declare(self, variable: ir.Variable, value: ir.Value) -> None:
        first = self.atom(value)
        self.line(f"{declared(variable.type)} {self.name(variable, variable.name)} = {first};")

    def assign(self, variables: Sequence[ir.Variable], values: Sequence[ir.Value]) -> None:
        """All at once, as in `a, b = b, a`."""
        changed = {a: b for a, b in zip(variables, values, strict=True) if a is not b}
        atoms = {a: self.atom(b) for a, b in changed.items() if not isinstance(b, ir.Undefined)}
        for variable, value in changed.items():
            if value in changed:
                self._declare(copy := ir.Variable(value.type), value)
                atoms[variable] = self.names[copy]
        for variable, atom in atoms.items():
            self.line(f"{self.names[variable]} = {atom};")

    def _branch(self, branch: ir.If) -> None:
        for result in branch.results:
            self._declare(result, ir.undefined(result.type))
        for head, arm in (
            (f"if ({self.atom(branch.condition)}) {{", branch.then),
            ("} else {", branch.otherwise),
        ):
            self.line(head)
            self.depth += 1
            self.block(arm)
            self.assign(branch.results, arm.yields)
            self.depth -= 1
            if self.lines[-1].endswith("} else {"):
                self.lines.pop()
        self.line("}")

    def break_chain(self) -> None:
        """Put the loop that comes next inside one of a single pass, if it follows too many others.

        llvmpipe counts the passes of all loops in one variable, and LLVM's analysis of it takes twice as long
        for each loop that follows another: a minute for 16. It starts afresh in a loop that holds a loop.
        """
        self._chain += 1
        if self._chain > (_LONGEST_THRIFTY_CHAIN if self.dialect.thrifty else _LONGEST_CHAIN):
            self._chain = 1
            self.line("for (int once = int(gk_zero); once < 1; once++)")

    def loop(self, loop: ir.Loop) -> None:
        # Mesa 22 takes `c += 1; if (c < 1) break;` to end after one pass, if it sees that `c` starts at 0.
        stop = loop.body.yields[-1]
        hide = stop is not ir.FALSE
        for variable, result, value in zip(loop.carried, loop.results, loop.initial, strict=True):
            self._declare(variable, value)
            self.names[result] = self.names[variable]
            if hide and not variable.type.is_bool and type(value) is not ir.Undefined:
                hidden = from_bits(variable.type, f"{to_bits(variable.type, self.atom(variable))} ^ gk_zero")
                self.line(f"{self.names[variable]} = {hidden};")
        self.break_chain()
        index, head = self.name(loop.index, loop.index.name or "pass"), len(self.lines)
        # A driver that saw a constant count would unroll the loop, outside the budget that `unroll` keeps to.
        may_unroll = self.dialect.thrifty and not loop.rolled
        first = "int(gk_zero)" if hide or (_tempts_unrolling(loop) and not may_unroll) else "0"
        self.line(f"for (int {index} = {first}; {index} < {self.atom(loop.count)}")
        self.depth += 1
        chain, self._chain = self._chain, 0
        self.block(loop.body)
        self._chain = self._chain or chain
        if stop in loop.carried:
            self._declare(copy := ir.Variable(BOOL), stop)
            stop = copy
        self.assign(loop.carried, loop.body.yields[:-1])
        if stop is not ir.FALSE:
            self.line(f"if ({self.atom(stop)}) break;")
        self.depth -= 1
        self.line("}")
        # After a fault the values are nonsense, and a loop that depends on them could run for hours.
        healthy = " && fault == NO_FAULT" if self.faults or loop.open_ended else ""
        self.lines[head] += f"{healthy}; {index}++) {{"


def _place(table: ir.Table, index: ir.Const) -> int:
    return min(max(int(index.value), 0), len(table.items) - 1)


def _tempts_unrolling(loop: ir.Loop) -> bool:
    return type(loop.count) is ir.Const and loop.count.value <= _MOST_UNROLLED_BY_DRIVERS
