"""Keeps an item of a list out of its table while it is worked on, as by a run of `h[j] += ...`.

A write at an index that varies is dear, both to compile and to run, so only the last of a run is made.
"""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from .rewrite import Rewriter


def forward_stores(program: ir.Program) -> ir.Program:
    forwarder = _Forwarder()
    forwarder.scan(program.body)
    return forwarder.program(program) if forwarder.sources or forwarder.overwritten else program


class _Forwarder(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.sources: dict[ir.Read, ir.Value] = {}  # what each of these reads is known to find
        self.overwritten: set[ir.Store] = set()  # before anything else could read them

    def scan(self, block: ir.Block) -> None:
        latest: dict[ir.Table, ir.Store] = {}  # each table's last access, if that wrote it
        for statement in block.statements:
            if isinstance(statement, ir.Read | ir.Store):
                store = latest.pop(statement.table, None)
                if type(statement.index) is ir.Const:
                    continue
                again = store is not None and store.index is statement.index
                if store and again and isinstance(statement, ir.Read):
                    self.sources[statement], latest[store.table] = store.value, store
                elif isinstance(statement, ir.Store):
                    self.overwritten.update([store] if store and again else [])
                    latest[statement.table] = statement
            for inner in ir.blocks_of(statement):
                self.scan(inner)
                for access in ir.walk(inner) if latest else ():
                    if isinstance(access, ir.Read | ir.Store):
                        latest.pop(access.table, None)

    def value(self, old: ir.Value) -> ir.Value:
        while type(old) is ir.Read and old in self.sources:
            old = self.sources[old]
        return super().value(old)

    def inline(self, block: ir.Block) -> list[ir.Value]:
        kept = (s for s in block.statements if s not in self.sources and s not in self.overwritten)
        return super().inline(replace(block, statements=tuple(kept)))
