"""Bounds the stack use of a function by following every path through its Thumb code.

Unlike painting the stack, this needs no emulator and covers paths that no sample takes.
"""

import bisect
import re
from collections.abc import Iterator

import capstone

from utcodegen.toolchains.image import Image

_CONDITION = "(?:eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
_BRANCH = re.compile(rf"b({_CONDITION})?|(cbn?z)")
_CALL = re.compile(rf"bl{_CONDITION}?")
_NUMBER = r"#(-?(?:0x)?[0-9a-f]+)"
_ADJUSTS = re.compile(rf"sp, (?:sp, )?(?:{_NUMBER}|(r\d+))")
_WRITES_BACK = re.compile(rf"\[sp, {_NUMBER}\]!|\[sp\], {_NUMBER}")
_LITERAL = re.compile(rf"(r\d+), \[pc(?:, {_NUMBER})?\]")
_LARGEST_FRAME = 2**24


class UnboundedStackError(Exception):
    """The code recurses, calls through a pointer or sizes its frame at run time."""


def stack_bound(image: Image, entry: int, ignoring: frozenset[int] = frozenset()) -> int:
    """Returns the most bytes of stack that the function at `entry` and its callees can use.

    Calls to the addresses in `ignoring` count as 0.
    """
    return _Walker(image, ignoring).depth_of(entry & ~1)


class _Walker:
    def __init__(self, image: Image, ignoring: frozenset[int]) -> None:
        self.image = image
        self.decoder = capstone.Cs(
            capstone.CS_ARCH_ARM,
            capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8,
        )
        self.depths: dict[int, int | None] = dict.fromkeys((a & ~1 for a in ignoring), 0)
        self.entries = {function.start for function in image.functions}

    def depth_of(self, entry: int) -> int:
        if entry not in self.depths:
            self.depths[entry] = None
            self.depths[entry] = self.walk(entry)
        depth = self.depths[entry]
        if depth is None:
            raise UnboundedStackError
        return depth

    def decode(self, address: int) -> tuple[int, str, str]:
        code = self.image.read(address, 4)
        for _, size, mnemonic, operands in self.decoder.disasm_lite(code, address, 1):
            return size, mnemonic.partition(".")[0], operands
        # Capstone cannot decode Helium instructions, but they leave the stack pointer alone.
        return 4, "", ""

    def is_data(self, address: int) -> bool:
        marks = self.image.data_marks
        return marks[bisect.bisect_right(marks, (address, True)) - 1][1]

    def owner(self, address: int) -> range:
        spans = (range(f.start, f.end) for f in self.image.functions if f.start <= address < f.end)
        return next(spans, range(0))

    def walk(self, entry: int) -> int:
        deepest = 0
        seen: dict[int, int] = {}
        pending = [(entry, 0)]
        while pending:
            address, depth = pending.pop()
            literals: dict[str, int] = {}
            predicated = 0
            while seen.get(address, -1) < depth and not self.is_data(address):
                seen[address] = depth
                size, name, operands = self.decode(address)
                may_skip, predicated = predicated > 0, max(predicated - 1, 0)
                if re.fullmatch("it[te]*", name):
                    predicated = len(name) - 1
                following = address + size

                if _CALL.fullmatch(name):
                    target = _target(operands)
                    # not a call: BL is the Cortex-M0's only long jump
                    if target not in self.entries:
                        pending.append((target, depth))
                        break
                    deepest = max(deepest, depth + self.depth_of(target))
                    if self.is_data(following):  # a switch through a helper and an inline table
                        pending += ((case, depth) for case in self.unseen(address, seen))
                    if following not in self.owner(address):  # the callee does not return
                        break
                elif branch := _BRANCH.fullmatch(name):
                    pending.append((_target(operands), depth))
                    if not (may_skip or branch[1] or branch[2]):
                        break
                elif name.startswith("blx") or (name.startswith("bx") and operands == "ip"):
                    raise UnboundedStackError
                elif name in ("tbb", "tbh") or _jumps_through_table(name, operands):
                    pending += ((case, depth) for case in self.unseen(address, seen))
                    break
                elif name.startswith("bx") or operands.endswith("pc}") or operands[:3] == "pc,":
                    if not may_skip:
                        break
                else:
                    if literal := _LITERAL.fullmatch(operands):
                        at = (address + 4 & ~3) + int(literal[2] or "0", 0)
                        literals[literal[1]] = (self.image.word(at) ^ 2**31) - 2**31
                    growth = _growth(name, operands, literals)
                    depth += max(growth, 0) if may_skip else growth
                    if depth > _LARGEST_FRAME:
                        raise UnboundedStackError
                    deepest = max(deepest, depth)
                address = following
        return deepest

    def unseen(self, inside: int, seen: dict[int, int]) -> Iterator[int]:
        """Yields where a jump table may lead: each instruction of the function not yet reached."""
        span = self.owner(inside)
        address = span.start
        while address < span.stop:
            if self.is_data(address):
                address += 2
                continue
            if address not in seen:
                yield address
            address += self.decode(address)[0]


def _target(operands: str) -> int:
    return int(operands.rpartition("#")[2], 0)


def _jumps_through_table(name: str, operands: str) -> bool:
    returns = operands == "pc, lr" or "[sp" in operands
    return operands.startswith("pc,") and name.startswith(("mov", "add", "ldr")) and not returns


def _growth(name: str, operands: str, literals: dict[str, int]) -> int:
    """Returns the bytes by which one instruction grows the stack, negative if it shrinks it."""
    if name.startswith(("push", "vpush", "pop", "vpop")) or operands.startswith("sp!"):
        registers = operands.partition("{")[2].split(", ")
        size = sum(8 if register[0] == "d" else 4 for register in registers)
        return size if "push" in name or "stm" in name else -size
    if moved := _WRITES_BACK.search(operands):
        return -int(moved[1] or moved[2], 0)
    if not operands.startswith("sp, ") or name.startswith(("cmp", "str", "stm", "ldm", "v")):
        return 0
    adjusted = _ADJUSTS.fullmatch(operands)
    if not adjusted or name[:3] not in ("add", "sub"):
        raise UnboundedStackError
    amount = int(adjusted[1], 0) if adjusted[1] else literals.get(adjusted[2])
    if amount is None:
        if name.startswith("sub"):
            raise UnboundedStackError
        return 0  # a large frame is given back just before the return
    return amount if name.startswith("sub") else -amount
