// Frames on the serial port: a kind, a number, a payload and a CRC-32, between SLIP delimiters.
// utcodegen/runners/link.py is the other side.
#ifndef UT_FRAMES_HPP
#define UT_FRAMES_HPP

#include "board.h"
#include "crc.hpp"

namespace {

enum : uint8_t { delimiter = 0xC0, escape = 0xDB, escaped_delimiter = 0xDC, escaped_escape = 0xDD };
enum : uint32_t { header_bytes = 2, crc_bytes = 4, crc_of_a_whole_frame = 0x2144DF1C };

void put_escaped(uint8_t byte) {
  if (byte == delimiter || byte == escape) {
    ut_put(escape);
    byte = byte == escape ? escaped_escape : escaped_delimiter;
  }
  ut_put(byte);
}

template <uint32_t Limit>
struct Frame {
  static constexpr uint32_t limit = Limit;

  uint8_t bytes[header_bytes + Limit + crc_bytes];
  uint32_t size;  // of the payload

  uint8_t& kind() { return bytes[0]; }
  uint8_t& number() { return bytes[1]; }
  uint8_t* payload() { return bytes + header_bytes; }

  void send() const {
    const uint32_t crc = crc32(bytes, header_bytes + size);
    ut_put(delimiter);
    for (uint32_t i = 0; i < header_bytes + size; ++i) put_escaped(bytes[i]);
    for (uint32_t i = 0; i < crc_bytes; ++i) put_escaped(static_cast<uint8_t>(crc >> 8 * i));
    ut_put(delimiter);
  }

  // Reads until a whole, valid frame has arrived. Returns false if `next` gives -1 first.
  template <class Next>
  bool receive(Next next) {
    for (uint32_t count = 0;;) {
      int byte = next();
      if (byte == delimiter) {
        size = count - header_bytes - crc_bytes;
        if (size <= Limit && crc32(bytes, count) == crc_of_a_whole_frame) return true;
        count = 0;
        continue;
      }
      if (byte == escape) byte = next() == escaped_escape ? escape : delimiter;
      if (byte < 0) return false;
      if (count < sizeof bytes) bytes[count++] = static_cast<uint8_t>(byte);
    }
  }
};

}  // namespace
#endif
