// Checks that the model's code and constants in memory are undamaged. Running one sample is not
// enough, since most weights could change without changing its outputs.
#ifndef UT_INTEGRITY_HPP
#define UT_INTEGRITY_HPP

#include "crc.hpp"
#include "golden.hpp"
#include "settings.h"

struct SealedSpan {
  const void* start;
  uint32_t bytes;
};

// seal.py fills this in after the link.
struct FirmwareSeal {
  uint8_t stamp[8];  // a digest of the whole image
  uint32_t crc;
  SealedSpan spans[8];  // the model's code and constants, with the longest first
  char model[sizeof UT_MODEL];
};

extern "C" const FirmwareSeal ut_seal = {{}, 0, {}, UT_MODEL};

namespace {

// Hides the address from the compiler, which would otherwise assume that the seal stays blank.
const FirmwareSeal& seal() {
  const FirmwareSeal* address = &ut_seal;
  __asm__("" : "+r"(address));
  return *address;
}

bool is_sealed() { return seal().spans[0].bytes != 0; }

// The seal covers constants that the compiler has put into instructions, too.
bool is_as_linked() {
  uint32_t crc = 0;
  for (const SealedSpan& span : seal().spans) crc = crc32(span.start, span.bytes, crc);
  return crc == seal().crc;
}

// A library built with UT_TRACE lists its constant arrays. Checking those needs no seal, so it
// works however the firmware was linked, and also finds damage from before the link.
#ifdef UT_TRACE
constexpr bool lists_arrays = true;

bool is_as_generated() {
  uint32_t crc = 0, bytes;
  for (uint32_t i = 0; const void* array = array_at(i, &bytes); ++i) {
    crc = crc32(array, bytes, crc);
  }
  return crc == crc_of_arrays;
}
#else
constexpr bool lists_arrays = false;

bool is_as_generated() { return true; }
#endif

}  // namespace
#endif
