/* Whether the ARMv6-M assembly can run. Where it cannot, its C++ twin reads the same weights. */
#if defined(__thumb__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define UT_ARMV6M 1
#else
#define UT_ARMV6M 0
#endif
