/*
 * Restates a nested loop's condition as steps on a stack, which cuda/loop.h runs much faster.
 */
#ifndef GPUJOIN_LOOP_PROGRAM_H
#define GPUJOIN_LOOP_PROGRAM_H

#include "launch.h"

/* Sets match->loop if the program suits. Returns the steps, which the caller frees. */
extern LoopStep *loop_program_translate(Stage *match, const Op *ops, const KdsColumn *columns);

#endif
