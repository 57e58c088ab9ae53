/*
 * The differences between PostgreSQL 15, 16, 17 and 18.
 */
#ifndef GPUJOIN_COMPAT_H
#define GPUJOIN_COMPAT_H

#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "commands/explain.h"
#include "executor/execPartition.h"
#include "optimizer/pathnode.h"
#include "storage/bufmgr.h"
#include "tsearch/ts_locale.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "gpujoin needs PostgreSQL 15 to 18"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define relation_locator(relation) ((relation)->rd_locator)
#define locator_tablespace(locator) ((locator).spcOid)
#define locator_database(locator) ((locator).dbOid)
#define locator_file_number(locator) ((locator).relNumber)
#define relation_first_file_subid(relation) ((relation)->rd_firstRelfilelocatorSubid)
#define query_group_clause(root) ((root)->processed_groupClause)
#define query_distinct_clause(root) ((root)->processed_distinctClause)
#define owns_relation(relation, role) object_ownercheck(RelationRelationId, relation, role)
#define pending_rows_read(relation) ((relation)->pgstat_info->counts.tuples_returned)
#define is_word_character(start) t_isalnum(start)
#define FLOAT_BUCKET_DIVIDES_FIRST true
#define as_member_has_it(root, node, member, parent) \
	adjust_appendrel_attrs_multilevel(root, node, member, parent)
#define subquery_scan_path(root, rel, input) \
	create_subqueryscan_path(root, rel, input, false, NIL, NULL)
#define mark_unsorted(aggregate) ((aggregate)->aggpresorted = false)
#define grouping_sets_path(root, rel, input, having, like, costs) \
	create_groupingsets_path(root, rel, input, having, (like)->aggstrategy, (like)->rollups, costs)
#else
typedef RelFileNode RelFileLocator;
#define relation_locator(relation) ((relation)->rd_node)
#define locator_tablespace(locator) ((locator).spcNode)
#define locator_database(locator) ((locator).dbNode)
#define locator_file_number(locator) ((locator).relNode)
#define relation_first_file_subid(relation) ((relation)->rd_firstRelfilenodeSubid)
#define query_group_clause(root) ((root)->parse->groupClause)
#define query_distinct_clause(root) ((root)->parse->distinctClause)
#define owns_relation(relation, role) pg_class_ownercheck(relation, role)
#define pending_rows_read(relation) ((relation)->pgstat_info->t_counts.t_tuples_returned)
#define is_word_character(start) (t_isalpha(start) || t_isdigit(start))
#define FLOAT_BUCKET_DIVIDES_FIRST false
#define as_member_has_it(root, node, member, parent) \
	adjust_appendrel_attrs_multilevel(root, node, (member)->relids, (parent)->relids)
#define subquery_scan_path(root, rel, input) create_subqueryscan_path(root, rel, input, NIL, NULL)
#define mark_unsorted(aggregate) ((void) 0)
#define grouping_sets_path(root, rel, input, having, like, costs) \
	create_groupingsets_path(root, rel, input, having, (like)->aggstrategy, (like)->rollups, \
							 costs, (like)->path.rows)
#endif

/* The kind of token that a zone's abbreviation is, or UNKNOWN_FIELD. */
static inline int
abbreviation_type(char *lowercase, int *seconds_east)
{
	pg_tz *zone;
#if PG_VERSION_NUM >= 160000
	DateTimeErrorExtra error;
	int type;

	return DecodeTimezoneAbbrev(0, lowercase, &type, seconds_east, &zone, &error) == 0 ? type
																					   : DYNTZ;
#else
	return DecodeTimezoneAbbrev(0, lowercase, seconds_east, &zone);
#endif
}

#if PG_VERSION_NUM >= 170000
/* Join hooks run whether or not the join has a pseudoconstant qual. */
#define JOIN_HOOK_SEES_PSEUDOCONSTANTS true
#define old_snapshots_expire() false
#define check_snapshot_age(snapshot, relation, page) ((void) 0)
#define named_wait_event(name) WaitEventExtensionNew(name)
#else
#define JOIN_HOOK_SEES_PSEUDOCONSTANTS false
#define old_snapshots_expire() (old_snapshot_threshold >= 0)
#define check_snapshot_age(snapshot, relation, page) TestForOldSnapshot(snapshot, relation, page)
#define named_wait_event(name) PG_WAIT_EXTENSION
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#include "utils/formatting.h"
#define lowercase_word(start, size) str_tolower(start, size, DEFAULT_COLLATION_OID)
#define collation_is_bytewise(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define collation_cases_only_ascii(collation) (pg_newlocale_from_collation(collation)->ctype_is_c)
#define matching_subplans(pruning) ExecFindMatchingSubPlans(pruning, false, NULL)
#define path_may_win(rel, startup, total) add_path_precheck(rel, 0, startup, total, NIL, NULL)
#define begin_keyless_scan(table, index, snapshot) \
	index_beginscan(table, index, snapshot, NULL, 0, 0)
#define inherit_disabled_nodes(path, from) ((path)->disabled_nodes = (from)->disabled_nodes)
#define before_grouping_sets(root, node) \
	remove_nulling_relids(node, bms_make_singleton((root)->group_rtindex), NULL)
#define MORE_RUN_PARAMETERS
#define MORE_RUN_ARGUMENTS
#else
#define lowercase_word(start, size) lowerstr_with_len(start, size)
#define collation_is_bytewise(collation) lc_collate_is_c(collation)
#define collation_cases_only_ascii(collation) lc_ctype_is_c(collation)
#define matching_subplans(pruning) ExecFindMatchingSubPlans(pruning, false)
#define path_may_win(rel, startup, total) add_path_precheck(rel, startup, total, NIL, NULL)
#define begin_keyless_scan(table, index, snapshot) index_beginscan(table, index, snapshot, 0, 0)
#define inherit_disabled_nodes(path, from) ((void) 0)
#define before_grouping_sets(root, node) (node)
#define MORE_RUN_PARAMETERS , bool execute_once
#define MORE_RUN_ARGUMENTS , execute_once
#endif

#endif
