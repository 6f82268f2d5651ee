"""Reads PlatformIO's board manifests. They give no addresses, so a framework does the linking."""

import json
import os
from pathlib import Path
from typing import Any

from utcodegen.errors import InputError
from utcodegen.targets.board_file import IDENTIFIER, PLATFORM, core_named
from utcodegen.targets.fields import Fields

# A manifest does not name its platform. If the file is not in a platform's folder, the start of the
# chip's name tells which it is.
_PLATFORMS = {
    "ststm32": ("stm32",),
    "nordicnrf51": ("nrf51",),
    "nordicnrf52": ("nrf52",),
    "atmelsam": ("sam", "at91sam", "atsam"),
    "raspberrypi": ("rp2040",),
    "nxplpc": ("lpc",),
    "siliconlabsefm32": ("efm32", "efr32"),
    "renesas-ra": ("ra4", "ra6"),
    "maxim32": ("max32",),
}
# Cortex-M4 chips that have no FPU, which a manifest does not say.
_WITHOUT_FPU = ("mk20d", "stm32wl5", "stm32wle", "nrf52805", "nrf52810", "nrf52811", "nrf52820")
_BY_ARDUINO_CORE: dict[str, dict[str, Any]] = {
    # Its RAM lies on both sides of 0x20000000, and an unaligned access across that address faults.
    "teensy3": {"unaligned": False},
    # Its linker script copies code to RAM, and constants too unless they are in .progmem.
    "teensy4": {"weights_section": ".progmem", "code_in_ram": "32K"},
}


def installed_manifests() -> dict[str, Path]:
    core = Path(os.environ.get("PLATFORMIO_CORE_DIR") or Path("~/.platformio").expanduser())
    return {path.stem: path for path in sorted(core.glob("platforms/*/boards/*.json"))}


def facts_of(manifest: Any, path: Path) -> dict[str, Any]:
    """Translates a manifest into the table that a board file would hold."""
    fields = Fields(manifest, None)
    build, upload = fields.table("build", None), fields.table("upload", None)
    if "cpu" not in build:
        raise InputError("build.cpu is missing, so it is not the manifest of a Cortex-M board")
    core = core_named(build, "cpu")
    frameworks = [
        item.match("frameworks", IDENTIFIER, "arduino")[0] for item in fields.each("frameworks")
    ]
    if not frameworks:
        raise InputError("it names no framework to link with; write a board file with addresses")
    pairs = [pair.each("hwids")[:1] for pair in build.each("hwids")]
    facts = {
        "name": str(manifest.get("name", path.stem)),
        "core": core,
        "clock": build.hertz("f_cpu"),
        "flash": {"size": upload.size("maximum_size")},
        "ram": {"size": upload.size("maximum_ram_size")},
        "platformio": {
            "platform": _platform(fields, build, path),
            "framework": "arduino" if "arduino" in frameworks else frameworks[0],
        },
        "upload": {"usb_vendors": [item.number("hwids") for pair in pairs for item in pair]},
    }
    chip = str(manifest["build"].get("mcu")).lower()
    if chip.startswith(_WITHOUT_FPU):
        facts["fpu"] = False
    return facts | _BY_ARDUINO_CORE.get(str(manifest["build"].get("core")), {})


def _platform(fields: Fields, build: Fields, path: Path) -> str:
    for key in "platform", "platforms":
        for item in fields.each(key):
            return item.match(key, PLATFORM, "ststm32")[0]
    owner = path.resolve().parent.parent / "platform.json"
    if owner.is_file():
        return Fields(json.loads(owner.read_bytes()), None).match("name", PLATFORM, "ststm32")[0]
    if (build.text("core", ".*", "arduino") or "").startswith("teensy"):
        return "teensy"
    chip = (build.text("mcu", ".*", "stm32f446ret6") or "").lower()
    for platform, starts in _PLATFORMS.items():
        if chip.startswith(starts):
            return platform
    raise InputError('its platform is unknown; add it, as in "platform": "ststm32"')
