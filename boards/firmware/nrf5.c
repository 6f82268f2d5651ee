/* nRF51 and nRF52, with no SoftDevice. The core's clock is fixed. */
#include "board.h"

#define CLOCK(offset) UT_REGISTER(0x40000000 + (offset))
#define UART(offset) UT_REGISTER(0x40002000 + (offset))
#define TIMER(offset) UT_REGISTER(0x40008000 + (offset))
#define NVMC_ICACHECNF UT_REGISTER(0x4001E540)
#define SYST_CSR UT_REGISTER(0xE000E010)
#define SYST_RVR UT_REGISTER(0xE000E014)
#define GPIO(pin, offset) UT_REGISTER(0x50000000 + (pin) / 32 * 0x300 + (offset))

enum { HFCLKSTART = 0x000, HFCLKSTARTED = 0x100 };
enum { STARTRX = 0x000, STARTTX = 0x008, RXDRDY = 0x108, TXDRDY = 0x11C, ENABLE = 0x500 };
enum { PSELTXD = 0x50C, PSELRXD = 0x514, RXD = 0x518, TXD = 0x51C, BAUDRATE = 0x524 };
enum { START = 0x000, CAPTURE = 0x040, BITMODE = 0x508, PRESCALER = 0x510, CC = 0x540 };
enum { OUTSET = 0x508, PIN_CNF = 0x700, output = 3, pulled_up_input = 3 << 2 };

#ifdef UT_NRF52
#define APPROTECT_DISABLE UT_REGISTER(0x40000558)
#define FICR_PART UT_REGISTER(0x10000130)
#define FICR_REVISION UT_REGISTER(0x10000134)
#define UICR_APPROTECT UT_REGISTER(0x10001208)

/* The first revision of each part that locks its debug port at power-on. */
static const struct {
  uint8_t part, revision;
} locking[] = {
    {0x0F, 1}, /* nRF52805 */
    {0x0A, 2}, /* nRF52810 */
    {0x0E, 1}, /* nRF52811 */
    {0x10, 3}, /* nRF52820 */
    {0x06, 7}, /* nRF52832 */
    {0x0D, 1}, /* nRF52833 */
    {0x08, 5}, /* nRF52840 */
};

/* Such a chip opens its debug port only if both UICR and the firmware ask, so copy UICR's value. */
static void keep_debug_port_open(void) {
  for (uint32_t i = 0; i < sizeof locking / sizeof *locking; ++i) {
    if (FICR_PART == locking[i].part && FICR_REVISION >= locking[i].revision) {
      APPROTECT_DISABLE = UICR_APPROTECT;
    }
  }
}
#endif

void ut_start_chip(void) {
  CLOCK(HFCLKSTART) = 1; /* the crystal: the RC oscillator is too coarse for a UART */
  ut_wait(&CLOCK(HFCLKSTARTED), 1, 1);
#ifdef UT_NRF52
  keep_debug_port_open();
  NVMC_ICACHECNF = 1;
#endif
  TIMER(BITMODE) = 3; /* 32 bits */
  TIMER(PRESCALER) = 0;
  TIMER(START) = 1;

  GPIO(UT_TX_PIN, OUTSET) = 1u << UT_TX_PIN % 32;
  GPIO(UT_TX_PIN, PIN_CNF + UT_TX_PIN % 32 * 4) = output;
  GPIO(UT_RX_PIN, PIN_CNF + UT_RX_PIN % 32 * 4) = pulled_up_input;
  UART(PSELTXD) = UT_TX_PIN;
  UART(PSELRXD) = UT_RX_PIN;
  /* A fraction of 16 MHz, of which the top 20 bits count. */
  UART(BAUDRATE) = (uint32_t)(((uint64_t)UT_BAUD << 32) / 16000000 + 0x800) & 0xFFFFF000;
  UART(ENABLE) = 4;
  UART(STARTRX) = 1;
  UART(STARTTX) = 1;
#ifndef UT_NRF52
  /* QEMU's UART may receive nothing until a timer runs. A real nRF51 has no SysTick to start. */
  SYST_RVR = UT_HERTZ / 100;
  SYST_CSR = 5; /* on the core's clock, with no interrupt */
#endif
}

uint32_t ut_core_hertz(void) { return UT_HERTZ; }

void ut_put(uint8_t byte) {
  UART(TXDRDY) = 0;
  UART(TXD) = byte;
  while (!UART(TXDRDY)) {
  }
}

int ut_get(void) {
  if (!UART(RXDRDY)) return -1;
  UART(RXDRDY) = 0; /* first, since reading raises it again if another byte is waiting */
  return (uint8_t)UART(RXD);
}

uint32_t ut_timer_ticks(void) {
  TIMER(CAPTURE) = 1;
  return TIMER(CC);
}

uint32_t ut_timer_hertz(void) { return 16000000; }
