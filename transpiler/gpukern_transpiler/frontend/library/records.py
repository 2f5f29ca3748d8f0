"""The functions that make, copy and tell apart records."""

from __future__ import annotations

import copy
import dataclasses

from .. import instances
from .registry import implements

implements(dataclasses.replace)(instances.replaced)
implements(copy.copy)(instances.copied)
implements(isinstance)(instances.is_instance)
implements(type)(instances.type_of_record)
implements(dict)(instances.new_dict)
