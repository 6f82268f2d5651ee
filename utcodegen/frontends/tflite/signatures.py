"""A file may hold several functions, each a subgraph that a signature names. One is compiled."""

import struct
from collections.abc import Hashable, Set
from dataclasses import replace

from utcodegen.errors import ModelError
from utcodegen.frontends.tflite.records import ModelRecord
from utcodegen.frontends.tflite.table import model_table
from utcodegen.frontends.tflite.variables import assigned_resources, reachable, resource_name
from utcodegen.support.text import printable

_MOST_LISTED = 20
_OFFSET = struct.Struct("<I")


def chosen_subgraph(model: ModelRecord, key: str | None, may_guess: bool) -> int:
    """Returns the subgraph of the signature `key`.

    Without a key, a file with several signatures is an error, unless `may_guess` allows the first.
    """
    numbers = list(model.signatures.values())
    if key is None and (may_guess or len(set(numbers)) < 2):
        return numbers[0] if numbers else 0
    if key is not None and key in model.signatures:
        return model.signatures[key]
    if not numbers:
        raise ModelError("it has no signatures; leave out --signature")
    if key is None:
        raise ModelError(f"it has {_listed(model)}; choose one with --signature KEY")
    raise ModelError(
        f'it has no signature "{printable(key)}", but {_listed(model)}; choose one of those'
    )


def starting_at(model: ModelRecord, number: int) -> ModelRecord:
    """Returns the model with subgraph `number` as the main one. The others keep their numbers."""
    return replace(model.subgraphs[number], others=model.others, description=model.description)


def flatbuffer_starting_at(content: bytes, number: int) -> bytes:
    """Returns the file with subgraph `number` first, since TFLite Micro runs only subgraph 0."""
    first = model_table(content).start_of_list("Subgraphs")
    (offset,) = _OFFSET.unpack_from(content, first + number * _OFFSET.size)
    # An offset is relative to the place where it is stored.
    entry = _OFFSET.pack(offset + number * _OFFSET.size)
    return content[:first] + entry + content[first + _OFFSET.size :]


def signature_notes(model: ModelRecord, number: int) -> tuple[str, ...]:
    """Returns the notes that `inspect` prints for a file with several signatures."""
    if len(set(model.signatures.values())) < 2:
        return ()
    key = next(key for key, subgraph in model.signatures.items() if subgraph == number)
    return (
        f'The file has {_listed(model)}. This is "{printable(key)}". '
        "Choose the one to compile with --signature KEY.",
        *(
            f'"{printable(other)}" assigns variables that this signature uses. Compiled signatures '
            "share no state: each starts from the file's initial values, and keeps its own."
            for other in _shared_variables(model, number)
        ),
    )


def require_own_values(model: ModelRecord, number: int, with_values: Set[Hashable]) -> None:
    """Refuses a variable that only another signature gives a value, since it would stay zero."""
    for other, shared in _shared_variables(model, number).items():
        if shared - with_values:
            raise ModelError(
                f'this signature reads a variable that only "{printable(other)}" gives a value; '
                "export one function that does both, or give the variable an initial value"
            )


def _shared_variables(model: ModelRecord, number: int) -> dict[str, set[Hashable]]:
    """Maps each other signature to the variables that it assigns and this one uses, if any."""
    handles = (op for graph in reachable(starting_at(model, number)) for op in graph.operators)
    used = {resource_name(op) for op in handles if op.name == "VAR_HANDLE"}
    keys = {subgraph: key for key, subgraph in model.signatures.items() if subgraph != number}
    assigned = {key: assigned_resources(starting_at(model, n)) for n, key in keys.items() if used}
    return {key: used & names for key, names in assigned.items() if used & names}


def _listed(model: ModelRecord) -> str:
    keys = [f'"{printable(key)}"' for key in model.signatures]
    if len(keys) == 1:
        return f"only {keys[0]}"
    more = " and more" if len(keys) > _MOST_LISTED else ""
    return f"{len(keys)} signatures, {', '.join(keys[:_MOST_LISTED])}{more}"
