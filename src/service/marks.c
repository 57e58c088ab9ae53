#include "service/marks.h"

#include "service/batch.h"
#include "service/join_table.h"
#include "service/support.h"
#include "service/team.h"

static void
copy_and_wait(const Task *task, void *to, const void *from, size_t size)
{
	device.copy(task->budget.stream, to, from, size);
	device.wait(task->budget.stream);
}

static bool
merge_marks(Team *team)
{
	size_t size = join_table_marks_size(team->brought[0]);
	uint32_t *all = host_allocate(2, size);
	uint32_t *one = all + size / sizeof(uint32_t);

	for (uint32_t at = 0; at < team->size; at++)
	{
		copy_and_wait(team->members[at], one, ((JoinTable *) team->brought[at])->matched, size);
		for (size_t word = 0; word < size / sizeof(uint32_t); word++)
			all[word] |= one[word];
	}
	for (uint32_t at = 0; at < team->size; at++)
		copy_and_wait(team->members[at], ((JoinTable *) team->brought[at])->matched, all, size);
	free(all);
	return true;
}

bool
marks_release(PipelineRun *run, uint32_t stage, bool is_copied)
{
	Task *task = run->task;
	JoinTable *table = &run->stages[stage].table;

	if (is_copied && task->team != NULL && !team_meet(task, table, merge_marks))
		return false;
	return (task->peer->flags & RUN_INCOMPLETE) != 0 ||
		   batch_open_unmatched(run, stage,
								is_copied ? team_share(task, table->rows) : (Span){0, table->rows});
}

bool
marks_are_full(const PipelineRun *run, int relation)
{
	const Stage *stage = run->stages;
	uint64_t marked = 0;
	uint32_t *marks;
	size_t size;

	while (stage->relation != relation || stage->table.matched == NULL)
		stage++;
	size = join_table_marks_size(&stage->table);
	marks = host_allocate(1, size);
	copy_and_wait(run->task, marks, stage->table.matched, size);
	for (size_t word = 0; word < size / sizeof(uint32_t); word++)
		marked += __builtin_popcount(marks[word]);
	free(marks);
	return marked == stage->table.rows;
}
