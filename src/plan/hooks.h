/*
 * Where the planner calls gpujoin.
 */
#ifndef GPUJOIN_HOOKS_H
#define GPUJOIN_HOOKS_H

extern void plan_hooks_install(void);

#endif
