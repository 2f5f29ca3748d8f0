"""What the routines of kernels that write need of the back end, which imports them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from gpukern_transpiler.compiler import Optimisations
from gpukern_transpiler.errors import Span
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.shader import Shader
from gpukern_transpiler.passes.prove import Proof

from ...core.form import Form, Shape
from ...errors import BackendError
from ...storage.pool import Pool
from ...storage.storage import Footprint
from ..base import Routine, Variant
from .limits import Limits
from .session import Session


class Owner(Protocol):
    session: Session
    limits: Limits
    pool: Pool
    dialect: Dialect
    optimisations: Optimisations

    @property
    def loop_budget(self) -> int | None: ...

    @property
    def compute_limits(self) -> Limits: ...

    def footprint(self, form: Form) -> Footprint: ...

    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine: ...

    def check_inputs(self, variant: Variant, shader: Shader, limits: Limits | None = None) -> None: ...

    def lacks_doubles(self, variant: Variant, span: Span | None) -> BackendError: ...
