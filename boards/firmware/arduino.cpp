// Any board that the Arduino framework runs on, through its `Serial`.
#include <Arduino.h>

#include "board.h"

namespace {

// Bytes are queued, because a USB port would otherwise send a packet for each one.
uint8_t queued[63];
uint32_t queued_count;

void send_queued() {
  if (queued_count) Serial.write(queued, queued_count);
  queued_count = 0;
}

}  // namespace

void ut_start_chip() { Serial.begin(UT_BAUD); }

uint32_t ut_core_hertz() {
#ifdef F_CPU
  return F_CPU;
#else
  return UT_HERTZ;
#endif
}

void ut_put(uint8_t byte) {
  queued[queued_count++] = byte;
  if (byte == '\n' || queued_count == sizeof queued) send_queued();
}

int ut_get() {
  send_queued();
  return Serial.available() > 0 ? Serial.read() : -1;
}

uint32_t ut_timer_ticks() { return micros(); }
uint32_t ut_timer_hertz() { return 1000000; }
