"""Parses, formats and compares JSON with arbitrary-precision numbers."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

Json = Any
JsonObject = dict[str, Any]


def parse_json(text: str) -> Json:
    return json.loads(text, parse_float=Decimal)


def format_json(value: Json, max_depth: int = 0, indent: str = "") -> str:
    """Serialises on one line, except that long values take several lines, down to `max_depth`."""
    if isinstance(value, Decimal):
        return format(value, "f")
    if not isinstance(value, (dict, list)):
        return json.dumps(value, ensure_ascii=False)
    if max_depth and len(format_json(value)) <= 100:
        max_depth = 0
    format_child = partial(format_json, max_depth=max(max_depth - 1, 0), indent=indent + " ")
    if isinstance(value, dict):
        brackets, items = "{}", [f"{format_json(key)}: {format_child(item)}" for key, item in value.items()]
    else:
        brackets, items = "[]", [format_child(item) for item in value]
    if not max_depth:
        return brackets[0] + ", ".join(items) + brackets[1]
    body = ",\n".join(f"{indent} {item}" for item in items)
    return f"{brackets[0]}\n{body}\n{indent}{brackets[1]}"


def describe_differences(
    expected: Json, actual: Json, path: str = "", allows_extra_keys: bool = False
) -> Iterator[str]:
    """Describes each difference. Below a key named "document", extra keys in `actual` are allowed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            child_path = f"{path} > {key}" if path else key
            if key not in actual:
                yield f"{child_path}: recorded {format_json(expected[key])}, actual absent"
            elif key in expected:
                yield from describe_differences(
                    expected[key], actual[key], child_path, allows_extra_keys or key == "document"
                )
            elif not allows_extra_keys:
                yield f"{child_path}: recorded absent, actual {format_json(actual[key])}"
    elif allows_extra_keys and isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (left, right) in enumerate(zip(expected, actual, strict=True)):
            yield from describe_differences(left, right, f"{path}[{index}]", allows_extra_keys)
    elif not are_equal(expected, actual):
        yield f"{path}: recorded {format_json(expected)}, actual {format_json(actual)}"


def are_equal(left: Json, right: Json) -> bool:
    """Like ==, except that true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(are_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(are_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def select_keys(source: JsonObject, *keys: str) -> JsonObject:
    return {key: source[key] for key in keys if key in source}


def drop_empty_fields(**fields: Json) -> JsonObject:
    """Drops empty fields, so that absent, null, false and empty all compare equal."""
    return {key: value for key, value in fields.items() if value}


def sort_unique(items: Iterable[Json] | None) -> list[Json]:
    return [item for _, item in sorted({format_json(item): item for item in items or []}.items())]


def parse_json_lines(text: str) -> list[JsonObject]:
    return [parse_json(line) for line in text.split("\n") if line.strip()]


# The exceptions that parsing a tool's malformed output can raise.
MALFORMED_OUTPUT_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
