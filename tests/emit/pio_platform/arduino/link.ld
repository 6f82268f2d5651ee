/* As on the Teensy 4, constants share a section with variables unless they are in .progmem. */
ENTRY(start)
SECTIONS {
  .text 0 : { LONG(0x20400000) LONG(start | 1) *(.text*) }
  .text.progmem : { *(.progmem*) }
  .data 0x20000000 : { *(SORT_BY_NAME(.rodata*)) *(.data* .bss*) }
}
