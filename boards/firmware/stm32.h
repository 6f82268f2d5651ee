/* What the STM32 families share: pins and serial ports. A family's file includes it once. */
#ifndef UT_STM32_H
#define UT_STM32_H

#include "board.h"

enum { USART1, USART2, USART3, USART6, LPUART1 };
enum { megahertz = UT_HERTZ / 1000000, pll_on = 1 << 24, pll_ready = 1 << 25 };

/* Reading back lets the clock reach the peripheral before its first access. */
static void enable_clock(volatile uint32_t* enables, uint32_t bits) {
  *enables |= bits;
  (void)*enables;
}

static void set_field(uint32_t address, uint32_t shift, uint32_t mask, uint32_t value) {
  UT_REGISTER(address) = (UT_REGISTER(address) & ~(mask << shift)) | value << shift;
}

/* Pins are numbered 16 to a port, from PA0. The pull-up keeps an unconnected line quiet. */
static void connect_pin(uint32_t port_a, volatile uint32_t* enables, uint32_t pin) {
  enum { MODER = 0x00, PUPDR = 0x0C, AFR = 0x20, alternate = 2, pull_up = 1 };
  const uint32_t port = port_a + pin / 16 * 0x400, line = pin % 16;
  enable_clock(enables, 1u << pin / 16);
  set_field(port + AFR + line / 8 * 4, line % 8 * 4, 0xF, UT_PIN_FUNCTION);
  set_field(port + PUPDR, line * 2, 3, pull_up);
  set_field(port + MODER, line * 2, 3, alternate);
}

static uint32_t uart_address(void);
#define UART(offset) UT_REGISTER(uart_address() + (offset))

#ifdef UT_STM32F4
enum { STATUS = 0x00, RECEIVED = 0x04, SENT = 0x04, BRR = 0x08, CR1 = 0x0C, uart_on = 1 << 13 };
#else
enum { CR1 = 0x00, CR3 = 0x08, BRR = 0x0C, STATUS = 0x1C, RECEIVED = 0x24, SENT = 0x28 };
enum { uart_on = 1, ignore_overruns = 1 << 12 };
#endif
enum { receiver_on = 1 << 2, transmitter_on = 1 << 3, has_byte = 1 << 5, has_room = 1 << 7 };

static void start_uart(uint32_t port_a, volatile uint32_t* port_enables, uint32_t bus_hertz) {
  connect_pin(port_a, port_enables, UT_TX_PIN);
  connect_pin(port_a, port_enables, UT_RX_PIN);
  const uint32_t scale = UT_UART == LPUART1 ? 256 : 1;
  UART(CR1) = 0;
  UART(BRR) = bus_hertz / UT_BAUD * scale + (bus_hertz % UT_BAUD * scale + UT_BAUD / 2) / UT_BAUD;
#ifndef UT_STM32F4
  UART(CR3) = ignore_overruns; /* otherwise the first overrun would stop the receiver */
#endif
  UART(CR1) = uart_on | receiver_on | transmitter_on;
}

void ut_put(uint8_t byte) {
  while (!(UART(STATUS) & has_room)) {
  }
  UART(SENT) = byte;
}

int ut_get(void) { return UART(STATUS) & has_byte ? (uint8_t)UART(RECEIVED) : -1; }

/* All of these chips have the cycle counter. */
uint32_t ut_timer_ticks(void) { return 0; }
uint32_t ut_timer_hertz(void) { return 0; }

#endif
