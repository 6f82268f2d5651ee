"""Finds a TFLite model in C or C++ source, as `xxd -i` and its relatives write it."""

import codecs
import re
from collections.abc import Iterator
from functools import lru_cache

from utcodegen.errors import ModelError
from utcodegen.frontends.foreign import refuse_foreign_source
from utcodegen.frontends.tflite.decode import has_identifier

C_SUFFIXES = (".cc", ".cpp", ".cxx", ".c", ".h", ".hpp", ".inc")

_MOST_BYTES = 2**26  # about what `xxd -i` writes for a model of 10 MiB
_MOST_MARKS = 2**21  # counts the characters that may open a comment, a literal or an array
_IDENTIFIER_END = 8

# Matches literals and comments. Literals come first, so that comment marks and braces inside them
# are skipped. An unclosed string ends with its line, because otherwise each quote in that line
# would start a new search.
_NOT_CODE = re.compile(
    r""""(?P<string>(?:[^"\\\n]++|\\.)*+)"?|'(?:[^'\\\n]|\\.){1,4}'|//[^\n]*|/\*.*?(?:\*/|\Z)""",
    re.DOTALL,
)
_INITIALIZER = re.compile(rf"\{{((?:[^{{}},]*+,){{{_IDENTIFIER_END}}})([^{{}}]*+)(\}}?)")
_SOME_ITEMS = re.compile(r"(?:[^,]*+,){1,4096}")
_NUMBER = re.compile(r"(?:\([\w ]+\))?\s*+([-+]?)\s*+(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d*)u?l*")
_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]+|[0-7]{1,3}|.)", re.DOTALL)
_NAMED_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def extract_model(source: bytes) -> bytes:
    if len(source) > _MOST_BYTES or sum(map(source.count, b"\"'/{")) > _MOST_MARKS:
        raise ModelError(
            f"it has more than {_MOST_BYTES >> 20} MiB of source, or more than {_MOST_MARKS:,} "
            "quotes, slashes and braces; give the .tflite file itself"
        )
    models = list(dict.fromkeys(_models(_decode(source))))
    if not models:
        refuse_foreign_source(source)
        raise ModelError(
            "it holds no array with a TFLite model; give the source file that defines the "
            "array, not the header that declares it, or the .tflite file itself"
        )
    if len(models) > 1:
        raise ModelError(f"it holds {len(models)} models; put each in a file of its own")
    return models[0]


def _decode(source: bytes) -> str:
    # Windows PowerShell redirects `xxd -i` into UTF-16.
    wide = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = source.decode("utf-16" if wide else "latin-1", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", "")


def _models(text: str) -> Iterator[bytes]:
    yield from filter(has_identifier, _string_arrays(text))
    for match in _INITIALIZER.finditer(_NOT_CODE.sub(" ", text)):
        if not has_identifier(bytes(_byte(item) or 0 for item in match[1].split(","))):
            continue
        if not match[3]:
            raise ModelError(
                "the array has no closing brace; the file is cut short, so export it again"
            )
        yield _bytes((match[1] + match[2]).rstrip().removesuffix(",") + ",")


def _bytes(items: str) -> bytes:
    """Parses array elements, each of which ends with a comma.

    They are split off a few thousand at a time, because each one becomes a Python object.
    """
    content = bytearray()
    for match in _SOME_ITEMS.finditer(items):
        for item in match[0].split(",")[:-1]:
            if (value := _byte(item)) is None:
                raise ModelError(
                    f"element {len(content)} of the array, {item.strip()[:20]!r}, is not a byte; "
                    "export the array again"
                )
            content.append(value)
    return bytes(content)


@lru_cache(maxsize=4096)
def _byte(item: str) -> int | None:
    match = _NUMBER.fullmatch(item.strip().lower())
    if not match or len(match[2]) > 18:
        return None
    sign, digits = match.groups()
    value = int(sign + digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    return value % 256 if -128 <= value <= 255 else None


def _string_arrays(text: str) -> Iterator[bytes]:
    """Yields each run of adjacent string literals, joined as a C compiler would join them."""
    content, end = bytearray(), 0
    for match in _NOT_CODE.finditer(text):
        if content and text[end : match.start()].strip():
            yield bytes(content)
            content.clear()
        end = match.end()
        if match["string"]:
            plain = _ESCAPE.sub(lambda escape: _unescaped(escape[0]), match["string"])
            content += plain.encode("latin-1", errors="replace")
    yield bytes(content)


@lru_cache(maxsize=4096)
def _unescaped(escape: str) -> str:
    if escape[1] in "01234567":
        return chr(int(escape[1:], 8) % 256)
    return (
        chr(int(escape[2:], 16) % 256) if escape[2:] else _NAMED_ESCAPES.get(escape[1], escape[1])
    )
