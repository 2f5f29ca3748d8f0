"""Nodes that are stored. All of this runs through `Engine.perform`."""

from __future__ import annotations

from ..core.form import form_of
from ..core.sites import Site
from ..runtime.engine import Engine
from ..runtime.handle import refer
from ..storage.storage import Storage
from .nodes import Node, Source


def fill(engine: Engine, node: Node, storage: Storage, site: Site | None) -> None:
    """Give a node its values, which no kernel may then draw over. It lets go of what they were made from."""
    reference = refer(node, engine, storage, site)
    reference.pinned = True
    node.reference = reference
    node.operands = ()


def stored_node(engine: Engine, storage: Storage, site: Site) -> Node:
    form = storage.footprint.form
    node = Node(Source(form_of(form.shape, form.element)))
    fill(engine, node, storage, site)
    return node


def storage_of(engine: Engine, node: Node) -> Storage:
    assert node.reference is not None and node.reference.storage is not None
    return node.reference.storage
