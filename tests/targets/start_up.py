"""Runs a chip's start-up code against registers that are ready at once."""

from tests import needs, running
from utcodegen.building.linking import link_firmware
from utcodegen.building.project import project_files

_READY_BITS = {
    0x4002_3800: 1 << 25,
    0x4002_1000: 1 << 25 | 1 << 10,
    0x4000_7004: 3 << 16,
    0x4000_0100: 1,
    0x4000_8038: 7,
    0x4000_8044: 3,
    0x4000_C008: 2**32 - 1,
    0x4002_4004: 1 << 31,
    0x4002_8000: 1 << 31,
}
_STM32_CLOCK_SWITCHES = 0x4002_3808, 0x4002_1008


def linked(model, board):
    build = running.compiled(model, board=board)
    with build.workspace() as workspace:
        return link_firmware(build, workspace, project_files(build), edited=False)


def registers_after_start(image, board, memory=None):
    """Gives the values written, by address. `memory` has words that the factory has set."""
    unicorn, written = needs.module("unicorn"), {}

    def read(_cpu, offset, _size, base):
        address, value = base + offset, written.get(base + offset, 0)
        if address in _STM32_CLOCK_SWITCHES:  # the source in use is the one asked for
            return value & ~12 | (value & 3) << 2
        return value | _READY_BITS.get(address, 0)

    def write(_cpu, offset, _size, value, base):
        written[base + offset] = value

    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.mem_map(0, 0x4000_0000)
    for base, size in (0x4000_0000, 0x2000_0000), (0xE000_0000, 2**20):
        cpu.mmio_map(base, size, read, base, write, base)
    cpu.mem_write(image.start, image.flash)
    for address, word in (memory or {}).items():
        cpu.mem_write(address, word.to_bytes(4, "little"))
    end = 0x3000_0000
    cpu.reg_write(unicorn.arm_const.UC_ARM_REG_SP, board.ram.end)
    cpu.reg_write(unicorn.arm_const.UC_ARM_REG_LR, end | 1)
    cpu.emu_start(image.symbols["ut_start_board"], end, count=10**5)
    return written
