"""The structure of the source: imports run down only, inside functions and under TYPE_CHECKING too."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# From the top down. A module may import from its own part and from lower rows, but not from a part beside it.
LAYERS = [
    ["gpukern.__main__"],
    ["gpukern", "gpukern.testing"],
    ["gpukern.cli", "gpukern.transport"],
    ["gpukern.xp"],
    ["gpukern.api"],
    ["gpukern.algorithms"],
    ["gpukern.lazy"],
    ["gpukern.calls"],
    ["gpukern.pictures"],
    ["gpukern.runtime"],
    ["gpukern.backends.choice"],
    ["gpukern.backends.gl", "gpukern.backends.llvm", "gpukern.backends.numpy", "gpukern.backends.dev"],
    ["gpukern.backends"],
    ["gpukern.storage"],
    ["gpukern.core"],
    ["gpukern.errors", "gpukern._version"],
    ["gpukern_transpiler.frontend", "gpukern_transpiler.glsl", "gpukern_transpiler.llvm"],
    ["gpukern_transpiler.source"],
    ["gpukern_transpiler.language"],
    ["gpukern_transpiler.native", "gpukern_transpiler.compiler", "gpukern_transpiler.formulas"],
    ["gpukern_transpiler.passes"],
    ["gpukern_transpiler.building", "gpukern_transpiler.interface"],
    ["gpukern_transpiler.ir", "gpukern_transpiler.intrinsics"],
    ["gpukern_transpiler.types"],
    ["gpukern_transpiler.classes", "gpukern_transpiler.errors"],
    ["gpukern_transpiler"],
]
DEPTHS = {part: depth for depth, row in enumerate(LAYERS) for part in row}


def name_of(path, base):
    return ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__")


FILES = {
    name_of(path, base): path
    for base, package in ((ROOT, "gpukern"), (ROOT / "transpiler", "gpukern_transpiler"))
    for path in (base / package).rglob("*.py")
}
TREES = {module: ast.parse(path.read_text("utf-8")) for module, path in FILES.items()}


def imports_of(module, tree):
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            base = ".".join(start + ([node.module] if node.module else []))
            found.update(f"{base}.{a.name}" if f"{base}.{a.name}" in FILES else base for a in node.names)
    return found


IMPORTS = {module: imports_of(module, tree) for module, tree in TREES.items()}


def part_of(module):
    part = max((part for part in DEPTHS if f"{module}.".startswith(f"{part}.")), key=len)
    assert "." in part or module == part, f"{module} is in no layer"
    return part


def upward_imports(module, imported):
    own = part_of(module)
    parts = {part_of(name) for name in imported & FILES.keys()}
    return sorted(part for part in parts if part != own and DEPTHS[part] <= DEPTHS[own])


def test_imports_run_down():
    upward = {module: upward_imports(module, imported) for module, imported in IMPORTS.items()}
    assert {module: parts for module, parts in upward.items() if parts} == {}


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("from ..api.texture import Texture", "gpukern.api"),
        ("def late():\n    from ..calls import launch", "gpukern.calls"),
        ("import gpukern.lazy.graph", "gpukern.lazy"),
        ("from .. import kernel", "gpukern"),
    ],
)
def test_an_upward_import_is_noticed(line, part):
    module = "gpukern.runtime.engine"
    assert upward_imports(module, imports_of(module, ast.parse(line))) == [part]


def test_there_is_no_import_circle():
    graph = {module: imported & FILES.keys() for module, imported in IMPORTS.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_only_the_opengl_back_end_imports_moderngl():
    users = {part_of(module) for module, imported in IMPORTS.items() if "moderngl" in imported}
    assert users == {"gpukern.backends.gl"}


def test_nothing_above_the_back_ends_goes_by_their_mode():
    comparisons = [
        f"{module}:{node.lineno}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and getattr(node.left, "attr", None) == "mode"
        if any(getattr(value, "value", None) in ("gpu", "cpu", "dev") for value in ast.walk(node))
    ]
    assert comparisons == []


def test_few_files_lie_at_the_top():
    assert sum(path.is_file() for path in (ROOT / "gpukern").iterdir()) <= 10


def foreign_private_reads(tree):
    """Uses of a private attribute that the module neither defines nor reaches through `self`."""
    own = set()
    uses = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.Attribute) and node.attr[0] == "_" and not node.attr.endswith("__"):
            if getattr(node.value, "id", None) in ("self", "cls"):
                own.add(node.attr)
            elif node.attr not in ("_replace", "_fields", "_make", "_asdict"):  # a named tuple's are public
                uses.append(node)
    return [node for node in uses if node.attr not in own]


def test_modules_keep_out_of_each_others_private_attributes():
    reads = [
        f"{m}:{node.lineno} {node.attr}" for m, tree in TREES.items() for node in foreign_private_reads(tree)
    ]
    assert len(reads) <= 25, "\n".join(reads)
