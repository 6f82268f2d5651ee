// The CRC-32 of zlib and Ethernet.
#ifndef UT_CRC_HPP
#define UT_CRC_HPP

#include <stdint.h>

namespace {

constexpr uint32_t crc_step(uint32_t crc, int bits = 4) {
  return bits ? crc_step(crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0), bits - 1) : crc;
}

constexpr uint32_t crc_of_nibble[16] = {crc_step(0),  crc_step(1),  crc_step(2),  crc_step(3),
                                        crc_step(4),  crc_step(5),  crc_step(6),  crc_step(7),
                                        crc_step(8),  crc_step(9),  crc_step(10), crc_step(11),
                                        crc_step(12), crc_step(13), crc_step(14), crc_step(15)};

// `before` is the CRC of the bytes that precede these.
uint32_t crc32(const void* from, uint32_t count, uint32_t before = 0) {
  uint32_t crc = ~before;
  for (const uint8_t* next = static_cast<const uint8_t*>(from); count; --count) {
    crc ^= *next++;
    crc = crc >> 4 ^ crc_of_nibble[crc & 15];
    crc = crc >> 4 ^ crc_of_nibble[crc & 15];
  }
  return ~crc;
}

}  // namespace
#endif
