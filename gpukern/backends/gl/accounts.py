"""Lays out the ledger of a call that writes: how each array's account is kept, and where."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from gpukern_transpiler import ir
from gpukern_transpiler.glsl.layout import SINGLE_WORDS, Layout, Packing
from gpukern_transpiler.glsl.writes.ledger import LEDGER_WIDTH, Account, Keeping, rule_for
from gpukern_transpiler.passes.prove import Proof
from gpukern_transpiler.types import U32

from ...core.form import form_of
from ...storage.storage import Footprint

_SLOTS_PER_WRITE = 4  # in a table this empty, searches are short
_FEWEST_HASHED_TEXELS = 2**14  # below this, clearing and settling all of them takes no longer than a launch
_MOST_HASHED_WRITES = 256  # of one element, since each search draws on a driver's budget of passes
_MOST_COPIES = 16
_PRIVATE_WORDS_PER_WRITE, _SHARED_WORDS_PER_WRITE = 4, 0.25  # that copies may take


@dataclass(frozen=True, slots=True)
class Terms:
    """How an account is kept."""

    keeping: Keeping
    texels: int  # that it has cells for: the array's, or the slots of its hash table
    copies: int = 1

    def __str__(self) -> str:
        if self.keeping == "private":
            return f"in {self.copies} private copies"
        if self.keeping == "hashed":
            return "by atomic operations, in a hash table"
        return "by atomic operations" + (f", in {self.copies} copies" if self.copies > 1 else "")


def _most_writes(proof: Proof) -> Counter[int]:
    """How many times, at most, one element writes to each array."""

    def count(block: ir.Block, times: int) -> None:
        for statement in block.statements:
            if type(statement) is ir.Write:
                found[statement.array] += times
            for inner in ir.blocks_of(statement):
                count(inner, times * proof.counts[statement] if type(statement) is ir.Loop else times)

    found: Counter[int] = Counter()
    count(proof.program.body, 1)
    return found


def terms_for(proof: Proof, layouts: Sequence[Layout], elements: int, workers: int) -> dict[int, Terms]:
    """For each array that needs an account. `workers` is 0, or the invocations that can do all elements."""
    writes = _most_writes(proof)
    terms = {
        number: _terms(array, layouts[number], elements, writes[number], workers)
        for number, array in enumerate(proof.program.arrays)
        if array.use not in (None, "own")
    }
    if workers and any(own.keeping == "hashed" for own in terms.values()):
        return terms_for(proof, layouts, elements, 0)  # a worker would run out of passes for its searches
    return terms


def _terms(array: ir.ArrayInput, layout: Layout, elements: int, each: int, workers: int) -> Terms:
    texels = layout.rows * layout.row_texels
    slots = 1 << (_SLOTS_PER_WRITE * max(elements * each, 1) - 1).bit_length()
    if texels >= max(_FEWEST_HASHED_TEXELS, 2 * slots) and each <= _MOST_HASHED_WRITES:
        return Terms("hashed", slots)
    if array.use != "add":
        return Terms("dense", texels)
    # Each word of a copy has to be cleared and read again. A loop's bound may be far above what it does.
    writes_per_cell = elements * min(each, 16) / (4 * texels)
    if workers and workers * rule_for(array, "private").words <= _PRIVATE_WORDS_PER_WRITE * writes_per_cell:
        return Terms("private", texels, workers)
    affordable = int(_SHARED_WORDS_PER_WRITE * writes_per_cell / rule_for(array, "dense").words)
    copies = min(max(affordable, 1), _MOST_COPIES)
    return Terms("dense", texels, 1 << (copies.bit_length() - 1))


def open_accounts(
    program: ir.Program, layouts: Sequence[Layout], terms: Mapping[int, Terms], groups: int
) -> tuple[list[Layout], int]:
    """The layouts, with accounts in the place of some, and the ledger's words.

    Neighbours among the `groups` work groups share a copy, since llvmpipe gives each thread a run of them.
    """
    accounts, used = list(layouts), 0
    for array, own in terms.items():
        rule, layout = rule_for(program.arrays[array], own.keeping), layouts[array]
        keys = used
        marks = keys + (own.texels if own.keeping == "hashed" else 0)
        totals = _whole_lines(marks + 4 * own.texels * rule.marks)
        copy_words = _whole_lines(4 * own.texels * rule.words)
        used = totals + own.copies * copy_words
        shift = ((groups - 1) // own.copies).bit_length()
        places = (marks, totals, copy_words, own.copies - 1, shift, keys, own.texels - 1)
        accounts[array] = Account(layout.packing, layout.size, layout.rows, layout.row_texels, places)
    return accounts, used


def _whole_lines(words: int) -> int:
    """So that no line of a processor's cache is in two copies."""
    return words + -words % 32


def ledger_footprint(words: int) -> Footprint:
    size = min(1 << (words - 1).bit_length(), LEDGER_WIDTH), -(-words // LEDGER_WIDTH)
    layout = Layout(Packing.FOLDED, size, 1, prod(size))
    return Footprint(form_of((prod(size),), U32), (SINGLE_WORDS, *size), SINGLE_WORDS.bytes_for(size), layout)
