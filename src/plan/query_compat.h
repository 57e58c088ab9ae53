/*
 * How query trees differ between PostgreSQL 15, 16, 17 and 18.
 */
#ifndef GPUJOIN_QUERY_COMPAT_H
#define GPUJOIN_QUERY_COMPAT_H

#include "compat.h"

#include "parser/parse_relation.h"
#include "utils/lsyscache.h"

#if PG_VERSION_NUM >= 160000
typedef RTEPermissionInfo Permission;
#define plan_permissions(statement) ((statement)->permInfos)
#define mark_null_extended(variable, join) ((variable)->varnullingrels = bms_make_singleton(join))
#define move_permissions(from, to) \
	((to)->rteperminfos = (from)->rteperminfos, (from)->rteperminfos = NIL)

static inline void
carry_permission(const Query *from, Query *to, RangeTblEntry *entry)
{
	if (entry->perminfoindex == 0)
		return;
	to->rteperminfos =
		lappend(to->rteperminfos, copyObject(getRTEPermissionInfo(from->rteperminfos, entry)));
	entry->perminfoindex = list_length(to->rteperminfos);
}
#else
typedef RangeTblEntry Permission;
#define plan_permissions(statement) ((statement)->rtable)
#define mark_null_extended(variable, join) ((void) 0)
#define carry_permission(from, to, entry) ((void) 0)
#define move_permissions(from, to) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define grouping_expressions(entry) ((entry)->groupexprs)
#define column_is_virtual(table, column) \
	(get_attgenerated(table, column) == ATTRIBUTE_GENERATED_VIRTUAL)
#else
#define grouping_expressions(entry) ((void) (entry), NIL)
#define column_is_virtual(table, column) false
#endif

#endif
