/*
 * Plans other forms of a query beside the one that was written, and keeps the best.
 */
#ifndef GPUJOIN_REWRITE_H
#define GPUJOIN_REWRITE_H

extern void rewrite_hook_install(void);

#endif
