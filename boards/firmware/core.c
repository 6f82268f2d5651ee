/* What every chip shares: the Cortex-M7's caches, and the report of a fault. */
#include "board.h"

#define ICSR UT_REGISTER(0xE000ED04)
#define VTOR UT_REGISTER(0xE000ED08)
#define CCR UT_REGISTER(0xE000ED14)
#define CFSR UT_REGISTER(0xE000ED28)
#define CCSIDR UT_REGISTER(0xE000ED80)
#define CSSELR UT_REGISTER(0xE000ED84)
#define ICIALLU UT_REGISTER(0xE000EF50)
#define DCISW UT_REGISTER(0xE000EF60)

enum { data_cache = 1 << 16, instruction_cache = 1 << 17 };

/* The caches hold rubbish at power-on, so every line is invalidated first. */
static void enable_caches(void) {
  if (CCR & data_cache) return;
  ICIALLU = 0;
  CSSELR = 0;
  __asm__ volatile("dsb" ::: "memory");
  const uint32_t last_set = CCSIDR >> 13 & 0x7FFF, last_way = CCSIDR >> 3 & 0x3FF;
  for (uint32_t set = 0; set <= last_set; ++set) {
    for (uint32_t way = 0; way <= last_way; ++way) DCISW = way << 30 | set << 5;
  }
  __asm__ volatile("dsb\n\tisb" ::: "memory");
  CCR |= data_cache | instruction_cache;
  __asm__ volatile("dsb\n\tisb" ::: "memory");
}

extern const uint32_t ut_vectors[];

void ut_start_board(void) {
  /* startup.c cannot tell an M0+ from an M0, which has no VTOR. A debugger or a boot loader may
   * have jumped here with the ROM's vectors still in force. */
  if (UT_IS_M0PLUS) VTOR = (uint32_t)ut_vectors;
  ut_start_chip();
  if (UT_HAS_CACHES) enable_caches();
}

/* Prints the fault again whenever a byte arrives, in case nobody was listening at first. */
__attribute__((used)) void ut_report_fault(uint32_t pc) {
  for (;;) {
    ut_print("\r\nFAULT: exception ");
    ut_print_number(ICSR & 0x1FF, 10);
    ut_print(" at pc 0x");
    ut_print_number(pc, 16);
#if __ARM_ARCH_ISA_THUMB == 2
    ut_print(", CFSR 0x");
    ut_print_number(CFSR, 16);
#endif
    ut_print("\r\n");
    while (ut_get() >= 0) {
    }
    while (ut_get() < 0) {
    }
  }
}

/* The stack itself may have caused the fault. So this reads the saved pc only if its address is in
 * RAM, and resets the stack pointer before it prints. */
__attribute__((naked)) void ut_fault(void) {
  __asm__ volatile(
      ".syntax unified\n"
      "   mov  r1, sp\n"
      "   mov  r0, lr\n"
      "   lsls r0, r0, #29\n"
      "   bpl  1f\n"
      "   mrs  r1, psp\n"
      "1: movs r0, #0\n"
      "   ldr  r2, =ut_data_start\n"
      "   ldr  r3, =ut_stack_top\n"
      "   mov  sp, r3\n"
      "   adds r1, #24\n"
      "   cmp  r1, r2\n"
      "   blo  2f\n"
      "   cmp  r1, r3\n"
      "   bhs  2f\n"
      "   ldr  r0, [r1]\n"
      "2: bl   ut_report_fault\n"
      "   .ltorg\n");
}
