"""The functions of `dataclasses`."""

import dataclasses
from typing import Any

from ...dispatch import attributes, calls, classes
from ...dispatch.registry import handles
from ...values.objects import Dict
from .copy import copy_of

handles(dataclasses.fields, folds=False)(
    lambda value: dataclasses.fields(value if isinstance(value, type) else classes.class_of(value))
)


def _declared(value: Any) -> dict[str, Any]:
    return {field.name: attributes.get(value, field.name) for field in dataclasses.fields(classes.class_of(value))}


@handles(dataclasses.replace, folds=False)
def _replace(value: Any, /, **changes: Any) -> Any:
    cls = classes.class_of(value)
    kept = {field.name: attributes.get(value, field.name) for field in dataclasses.fields(cls) if field.init}
    return calls.call(cls, **kept | changes)


handles(dataclasses.astuple, folds=False)(lambda value: copy_of(tuple(_declared(value).values()), True))
handles(dataclasses.asdict, folds=False)(lambda value: copy_of(Dict(_declared(value)), True))
