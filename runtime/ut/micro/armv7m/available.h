/* Whether the ARMv7-M assembly can run. Where it cannot, its C++ twin reads the same weights. */
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__) && __ARM_ARCH_PROFILE == 'M'
#define UT_ARMV7M 1
#else
#define UT_ARMV7M 0
#endif
