#include "service/group_results.h"

#include "service/support.h"

static bool
add_columns(Groups *groups, const GroupResult *results, uint32_t count)
{
	uint32_t first = groups->table.output_count + groups->table.total_words;
	KdsColumn *columns = host_allocate(first + count, sizeof(KdsColumn));

	memcpy(columns, groups->columns, first * sizeof(KdsColumn));
	free(groups->columns);
	groups->columns = columns;
	for (uint32_t at = 0; at < count; at++)
	{
		KdsHeader header = {.width = full_width(results[at].value_kind), .has_nulls = true};
		char *memory =
			memory_allocate(groups->owner, kds_size(&header, groups_count(groups)), CHARGED);

		if (memory == NULL)
			return false;
		columns[first + at] = kds_bind(&header, groups_count(groups), memory);
	}
	return true;
}

bool
groups_finish_with_results(PipelineRun *run)
{
	Groups *groups = &run->groups;
	Arguments *arguments = run->task->arguments;
	const GroupResult *results = run->task->results + run->spec->results.first;
	ResultLaunch launch = {.total_words = groups->table.total_words,
						   .result_count = run->spec->results.count};
	Sent sent;

	if (!groups_finish(groups, arguments))
		return false;
	if (launch.result_count == 0)
		return true;
	if (!add_columns(groups, results, launch.result_count))
		return false;
	do
	{
		arguments_begin(arguments);
		launch.status = arguments_mirror(arguments, &groups->status, sizeof(GroupStatus));
		launch.results =
			arguments_put(arguments, results, launch.result_count * sizeof(GroupResult));
		launch.totals =
			arguments_put(arguments, groups->columns + groups->table.output_count,
						  (launch.total_words + launch.result_count) * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(&run->task->budget, FAILURE_DEVICE_MEMORY);
	device_run_items(arguments->stream,
					 (ItemLaunch){.kernel = KERNEL_GROUP_RESULTS, .results = launch},
					 groups_count(groups));
	arguments_collect(arguments);
	return !groups->status.inexact || budget_fail(&run->task->budget, FAILURE_INEXACT);
}
