/*
 * The gpujoin.* settings.
 */
#ifndef GPUJOIN_SETTINGS_H
#define GPUJOIN_SETTINGS_H

typedef enum OffloadMode
{
	MODE_OFF,
	MODE_AUTO,
	MODE_FORCE
} OffloadMode;

typedef enum TreeSource
{
	TREE_SOURCE_AUTO,
	TREE_SOURCE_INDEX,
	TREE_SOURCE_PACKED
} TreeSource;

typedef struct Settings
{
	int mode;
	int device;
	int device_count;
	int cache_size; /* kB, or -1 */
	int cpu_threads;
	int work_mem;	   /* kB */
	int spill_memory;  /* kB */
	int result_buffer; /* kB */
	int radix_rows;
	int tree_source;
	int feed_workers;
	int load_after;
	bool use_cache;
	bool cache_on_standby;
	bool log_declined;
} Settings;

extern Settings gpujoin_settings;

extern void settings_define(void);
extern const char *settings_device_name(void);
extern int settings_feed_workers(void);

#endif
