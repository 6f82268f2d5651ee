/* The self-test, and the board's side of `utcodegen run`, `verify` and `profile --on device`.
 * Both run the model through its C interface, so they overwrite its inputs, outputs and state. */
#ifndef UT_MONITOR_H
#define UT_MONITOR_H

#include "board.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Checks the model's code and constants, runs the built-in sample, prints the verdict and the time,
 * and returns 1 if it passed. */
int ut_self_test(void);

/* Returns at once if no byte is waiting. Enter repeats the self-test. Any other byte is assumed to
 * come from utcodegen, whose requests are then served until it has been silent for a second. */
void ut_serve(void);

#ifdef __cplusplus
}
#endif
#endif
