"""State with every output that an SDK declares, blank where nothing was set."""

from typing import Any, get_args, get_origin

from plugin import Json
from pulumi import _types


def state_of(resource: type, given: Json) -> Json:
    return filled(_types.resource_types(resource), given)


def filled(declared: dict[str, Any], given: Json) -> Json:
    return {name: or_blank(kind, given.get(name)) for name, kind in declared.items()}


def or_blank(kind: Any, value: Any) -> Any:
    kind = _types.unwrap_type(kind)
    if _types.is_output_type(kind):
        return value and filled(_types.output_type_types(kind), value)
    if get_origin(kind) is None:
        return kind() if value is None else value
    if len(get_args(kind)) == 1:
        return [or_blank(get_args(kind)[0], item) for item in value or []]
    return value
