/* STM32F4 and F7. The PLL runs from the internal 16 MHz oscillator, which every board has. */
#include "stm32.h"

#define RCC_CR UT_REGISTER(0x40023800)
#define RCC_PLLCFGR UT_REGISTER(0x40023804)
#define RCC_CFGR UT_REGISTER(0x40023808)
#define RCC_AHB1ENR UT_REGISTER(0x40023830)
#define RCC_APB1ENR UT_REGISTER(0x40023840)
#define RCC_APB2ENR UT_REGISTER(0x40023844)
#define FLASH_ACR UT_REGISTER(0x40023C00)
#define PWR_CR UT_REGISTER(0x40007000)
#define PWR_CSR UT_REGISTER(0x40007004)
#define GPIOA 0x40020000

enum {
  use_pll = 2,
  on_apb2 = UT_UART == USART1 || UT_UART == USART6,
  /* APB1 runs at a quarter of the clock and APB2 at a half, which suits every chip. */
  bus_dividers = 5 << 10 | 4 << 13,
  wait_states = (megahertz - 1) / 30, /* at 2.7 V or more */
#ifdef UT_STM32F4
  accelerators = 1 << 8 | 1 << 9 | 1 << 10, /* prefetch, and both caches */
#else
  accelerators = 1 << 8 | 1 << 9,
#endif
};

static uint32_t uart_address(void) {
  if (on_apb2) return UT_UART == USART1 ? 0x40011000 : 0x40011400;
  return UT_UART == USART2 ? 0x40004400 : 0x40004800;
}

/* Over-drive starts in two steps. Each has an enable bit, and a ready bit at the same position. */
static int start_overdrive(void) {
  for (uint32_t step = 1u << 16; step <= 1u << 17; step <<= 1) {
    PWR_CR |= step;
    if (!ut_wait(&PWR_CSR, step, step)) return 0;
  }
  return 1;
}

static void start_clock(void) {
  /* 16 MHz / 16 * n / p, with n from 192 to 432, and n / q at most 48. */
  const uint32_t p = megahertz > 108 ? 2 : megahertz > 54 ? 4 : 8;
  const uint32_t n = megahertz * p, q = (n + 47) / 48;
  enable_clock(&RCC_APB1ENR, 1u << 28);
  if (megahertz > 84) PWR_CR |= 1u << 14; /* the highest voltage; the F401 has no such setting */
  RCC_PLLCFGR = (RCC_PLLCFGR & 0xF0000000) | q << 24 | (p / 2 - 1) << 16 | n << 6 | 16;
  RCC_CR |= pll_on;
  if (!ut_wait(&RCC_CR, pll_ready, pll_ready) || (megahertz > 168 && !start_overdrive())) return;
  FLASH_ACR = accelerators | wait_states;
  if (!ut_wait(&FLASH_ACR, 0xF, wait_states)) return;
  RCC_CFGR |= use_pll;
  ut_wait(&RCC_CFGR, 3 << 2, use_pll << 2);
}

uint32_t ut_core_hertz(void) { return (RCC_CFGR >> 2 & 3) == use_pll ? UT_HERTZ : 16000000; }

void ut_start_chip(void) {
  RCC_CFGR |= bus_dividers;
  start_clock();
  if (on_apb2) {
    enable_clock(&RCC_APB2ENR, UT_UART == USART1 ? 1u << 4 : 1u << 5);
  } else {
    enable_clock(&RCC_APB1ENR, UT_UART == USART2 ? 1u << 17 : 1u << 18);
  }
  start_uart(GPIOA, &RCC_AHB1ENR, ut_core_hertz() / (on_apb2 ? 2 : 4));
}
