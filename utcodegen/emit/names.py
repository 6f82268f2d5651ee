"""The model's name in C and C++."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

from utcodegen.errors import InputError
from utcodegen.support.text import printable

_LONGEST = 64
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept
    char8_t char16_t char32_t co_await co_return co_yield typeof
    const const_cast consteval constexpr constinit continue decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    register reinterpret_cast requires restrict return short signed sizeof static static_assert
    static_cast struct switch template this thread_local throw true try typedef typeid typename
    union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
# NAME.h is on the include path, where it would hide a header of the same name.
_HEADERS = """
    alloca arduino assert availability complex corecrt crtdefs ctype endian errno fcntl features
    fenv inttypes limits locale malloc math mbed newlib pins_arduino pthread reent sched setjmp
    signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string strings
    tgmath threads time uchar unistd utensor vadefs variant wchar wctype
"""
# The generated code, uTensor, Arduino (for its serial port) and CMake (for targets) use these.
_TAKEN = """
    main ut context tensor port pool element flt undefined i8 u8 i16 u16 i32 u32 serial
    all all_build clean edit_cache help install preinstall rebuild_cache zero_check
"""
_WINDOWS_DEVICES = "aux con nul prn " + " ".join(f"com{n} lpt{n}" for n in range(10))
_RESERVED = frozenset((_KEYWORDS + _HEADERS + _TAKEN + _WINDOWS_DEVICES).split())


@dataclass(frozen=True)
class Name:
    symbol: str

    @classmethod
    def from_stem(cls, stem: str) -> Self:
        plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
        symbol = re.sub(r"[^A-Za-z0-9]+", "_", plain)[:_LONGEST].strip("_") or "model"
        if symbol[0].isdigit():
            symbol = f"model_{symbol}"[:_LONGEST].rstrip("_")
        return cls(f"{symbol}_model" if symbol.lower() in _RESERVED else symbol)

    @classmethod
    def given(cls, name: str) -> Self:
        """Refuses a name that would have to change, since the user's code will spell it."""
        usable = cls.from_stem(name)
        if usable.symbol != name:
            raise InputError(
                f'"{printable(name)}" cannot name a model: it must be a short C identifier that '
                f'no language, library or build tool reserves. Try "{usable.symbol}".'
            )
        return usable

    @property
    def macro(self) -> str:
        return self.symbol.upper()

    @property
    def cls(self) -> str:
        return self.symbol.capitalize()
