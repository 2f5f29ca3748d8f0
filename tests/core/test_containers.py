"""Walking and copying nested containers."""

from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

import pytest

from gpukern.core.containers import mapped, parts_of, walk

Pair = namedtuple("Pair", "first second")


@dataclass(frozen=True, slots=True)
class Frozen:
    first: object
    second: object


@dataclass
class Unfinished:
    first: object
    second: object = field(init=False)


class OnDemand(Mapping):
    """As an archive on disk, it makes a new object each time that a value is asked for."""

    def __init__(self, start, depth=0):
        self.start, self.depth, self.reads = start, depth, 0

    def __getitem__(self, key):
        self.reads += 1
        number = 3 * self.start + key
        return OnDemand(number, self.depth - 1) if self.depth else [number]

    def __iter__(self):
        return iter(range(3))

    def __len__(self):
        return 3


COPIED = {
    "list": lambda a, b: [a, b],
    "tuple": lambda a, b: (a, b),
    "named tuple": Pair,
    "deque": lambda a, b: deque([a, b], 5),
    "dict": lambda a, b: {"a": a, "b": b},
    "OrderedDict": lambda a, b: OrderedDict(z=a, y=b),
    "defaultdict": lambda a, b: defaultdict(list, a=a, b=b),
    "dataclass": Frozen,
}
OPAQUE = {
    "set": lambda a, b: {a, b},
    "frozenset": lambda a, b: frozenset([a, b]),
    "mapping": lambda a, b: MappingProxyType({7: a, 8: b}),
}


def numbers_in(value):
    return sorted(item for item in walk(value) if type(item) is int)


@pytest.mark.parametrize("kind", [*COPIED, *OPAQUE])
def test_walk_looks_into_each_kind_and_not_at_keys(kind):
    assert numbers_in([{9: (COPIED | OPAQUE)[kind](1, (2, 3))}]) == [1, 2, 3]


@pytest.mark.parametrize("value", ["text", b"bytes", range(3), iter([1]), Frozen, None])
def test_other_values_are_not_containers(value):
    assert parts_of(value) is None
    assert list(walk(value)) == [value]
    assert mapped(lambda item: [item], value) == [value]


def test_walk_gives_each_object_once_even_in_a_cycle():
    shared = [1]
    outer = [shared, shared]
    shared.append(outer)
    assert sorted(map(id, walk(outer))) == sorted(map(id, [outer, shared, shared[0]]))


def test_walk_goes_deeper_than_python_recurses():
    value = 1
    for _ in range(5000):
        value = [value]
    assert numbers_in(value) == [1]


def test_walk_misses_none_of_the_values_that_are_made_on_demand():
    assert numbers_in(OnDemand(0, depth=3)) == list(range(81))


def test_walk_passes_over_a_field_that_is_not_set():
    assert numbers_in(Unfinished(1)) == [1]


def test_walk_can_be_told_what_the_parts_are():
    assert sorted(walk(3, lambda n: [n - 1] if n else None)) == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", COPIED)
def test_mapped_copies_each_kind_as_itself(kind):
    make = COPIED[kind]
    original = make(1, [make(2, 3)])
    result = mapped(lambda n: -n, original)
    assert repr(result) == repr(make(-1, [make(-2, -3)]))  # which shows the class, and a deque's bound
    assert original == make(1, [make(2, 3)])


def test_mapped_does_not_add_to_a_counter():
    assert mapped(lambda n: 10 * n, Counter("aab")) == Counter(a=20, b=10)


@pytest.mark.parametrize("kind", OPAQUE)
def test_mapped_leaves_sets_and_other_mappings_as_they_are(kind):
    container = OPAQUE[kind](1, 2)
    assert mapped(lambda n: -n, [container])[0] is container


def test_mapped_does_not_read_a_mapping_that_it_leaves():
    archive = OnDemand(0)
    assert mapped(str, archive) is archive and archive.reads == 0
