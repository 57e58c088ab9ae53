/*
 * Loads the extension into the server.
 */
#include "postgres.h"

#include "activity.h"
#include "exec/bounded_run.h"
#include "exec/cutoff.h"
#include "exec/node.h"
#include "exec/regroup_node.h"
#include "feed/forget.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "plan/hooks.h"
#include "plan/rewrite.h"
#include "settings.h"
#include "shared_state.h"
#include "supervisor.h"

#ifdef PG_MODULE_MAGIC_EXT
PG_MODULE_MAGIC_EXT(.name = "gpujoin", .version = "0.3.0");
#else
PG_MODULE_MAGIC;
#endif

extern PGDLLEXPORT void _PG_init(void);

/* Loading at any other time succeeds and does nothing, which pg_upgrade relies on. */
void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;
	settings_define();
	shared_state_install();
	activity_install();
	node_register();
	regroup_node_register();
	plan_hooks_install();
	rewrite_hook_install();
	cutoff_hooks_install();
	bounded_run_hook_install();
	forget_hooks_install();
	if (!IsBinaryUpgrade)
		supervisor_register();
}
