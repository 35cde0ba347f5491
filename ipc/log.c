#include "ipc/log.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "ipc/text.h"

/* The first of each level is how a line spells it. */
static const struct {
	const char *name;
	enum log_level level;
} levels[] = {
	{ "error", LEVEL_ERROR }, { "warn", LEVEL_WARN }, { "warning", LEVEL_WARN },
	{ "info", LEVEL_INFO },	  { "json", LEVEL_INFO }, { "debug", LEVEL_DEBUG },
	{ "trace", LEVEL_DEBUG }, { "none", LEVEL_OFF },
};

static enum log_level threshold;

void log_read_settings(void)
{
	const char *setting = getenv("PGSANDBOX_LOG");
	bool on = false;

	if (text_blank(setting))
		return;
	AUTO_FREE char *copy = xstrdup(setting);
	const char *value = text_trim(copy);

	for (size_t i = 0; i < COUNT_OF(levels); i++) {
		if (strcasecmp(value, levels[i].name) == 0) {
			threshold = levels[i].level;
			return;
		}
	}
	if (!text_to_bool(value, &on))
		die("PGSANDBOX_LOG must be 1, json, debug, info, warn or error; or 0 or off");
	threshold = on ? LEVEL_INFO : LEVEL_OFF;
}

bool log_wants(enum log_level level)
{
	return level <= threshold;
}

static const char *level_name(enum log_level level)
{
	for (size_t i = 0; i < COUNT_OF(levels); i++)
		if (levels[i].level == level)
			return levels[i].name;
	return NULL;
}

static int days_in_year(int year)
{
	return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 366 : 365;
}

static int days_in_month(int year, int month)
{
	static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return days[month] + (month == 1 && days_in_year(year) == 366);
}

/* Not by gmtime_r(), which opens the time zone's file: the front may open none. */
static char *utc_now(void)
{
	const int day_s = 24 * 3600;
	struct timespec now;
	int year = 1970, month = 0;

	clock_gettime(CLOCK_REALTIME, &now);
	const int second = (int)(now.tv_sec % day_s);
	int day = (int)(now.tv_sec / day_s);

	while (day >= days_in_year(year))
		day -= days_in_year(year++);
	while (day >= days_in_month(year, month))
		day -= days_in_month(year, month++);
	return xasprintf("%d-%02d-%02dT%02d:%02d:%02d.%03ldZ", year, month + 1, day + 1,
			 second / 3600, second / 60 % 60, second % 60, now.tv_nsec / 1000000);
}

void log_write(enum log_level level, const char *event, const json_object *fields)
{
	if (!log_wants(level))
		return;
	AUTO_JSON json_object *entry = json_new_object();
	AUTO_FREE char *stamp = utc_now();
	AUTO_BUF struct buf line = { 0 };

	put_string(entry, "time", stamp);
	put_string(entry, "level", level_name(level));
	put_string(entry, "event", event);
	put_all(entry, fields);
	buf_printf(&line, "%s\n", json_text(entry));
	/* A log that nobody reads any more is no reason to fail a call. */
	if (!write_all(STDERR_FILENO, line.data, line.len))
		return;
}
