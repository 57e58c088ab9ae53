/*
 * Catches the errors of code that may hold anything, such as a user's function.
 */
#ifndef GPUJOIN_SUBTRANSACTION_H
#define GPUJOIN_SUBTRANSACTION_H

/*
 * Calls `work`, and returns its error, or NULL. An interruption or a lack of resources passes. The
 * work must leave nothing open, and the server must not be in parallel mode.
 */
extern ErrorData *subtransaction_catch(void (*work)(void *argument), void *argument);

#endif
