#include "supervisor/front/tools/migration/estimate.h"

#include <inttypes.h>
#include <sys/param.h>

#include "ipc/base/text.h"

/*
 * How much quicker or slower production may be than the trials, which are small, cached and serial.
 * The benchmark checks that these hold the true time on one machine.
 */
#define QUICKER 4.0
#define SLOWER 4.0
/* What any statement may take besides its work on rows. */
#define OVERHEAD_S 0.05

static double seconds_for(const json_object *rates, const char *work, const char *trial,
			  int64_t units)
{
	return (double)get_int(get(rates, work), trial) * 1e-12 * (double)units;
}

static double bits_of(int64_t number)
{
	double bits = 1;

	for (; number > 1; number /= 2)
		bits++;
	return bits;
}

/* The least that the work can be: keys that are in order already, and a WHERE that finds no row. */
static double at_least(const json_object *rates, const json_object *size, const char *work)
{
	const int64_t rows = get_int(size, "rows");
	const double index = seconds_for(rates, "orderedIndexRow", "least", rows);

	if (text_equal(work, "rewrite"))
		return seconds_for(rates, "rewriteRow", "least", rows) +
		       (double)get_int(size, "indexes") * index;
	if (text_equal(work, "backfill"))
		return seconds_for(rates, "updateRow", "least", rows);
	return text_equal(work, "index") ? index : seconds_for(rates, "scanRow", "least", rows);
}

/* The most: keys of random text, a check that costs as much as the scan, and a write to every row.
 */
static double at_most(const json_object *rates, const json_object *size, const char *work)
{
	const int64_t rows = get_int(size, "rows"), bytes = get_int(size, "dataBytes");
	const double indexes = (double)get_int(size, "indexes");
	const double scan = seconds_for(rates, "scanRow", "median", rows) +
			    seconds_for(rates, "scanByte", "median", bytes);
	const double index = scan + seconds_for(rates, "textIndexRow", "median", rows) *
					    MAX(1, bits_of(rows) / bits_of(get_int(rates, "rows")));
	const double written = seconds_for(rates, "rewriteByte", "median", bytes);

	if (text_equal(work, "scan"))
		return 2 * scan;
	if (text_equal(work, "join"))
		return scan + seconds_for(rates, "orderedIndexRow", "median", rows);
	if (text_equal(work, "index"))
		return index;
	if (text_equal(work, "rewrite"))
		return seconds_for(rates, "rewriteRow", "median", rows) + written + indexes * index;
	/* Adding to an index row by row costs more than building it. */
	return seconds_for(rates, "updateRow", "median", rows) + written + 2 * indexes * index;
}

struct seconds estimate_seconds(const json_object *rates, const json_object *size, const char *work)
{
	return (struct seconds){ at_least(rates, size, work) / QUICKER,
				 at_most(rates, size, work) * SLOWER + OVERHEAD_S };
}

static json_object *rounded(double seconds, bool up)
{
	int64_t ms = (int64_t)MAX(0, MIN(seconds * 1000, 1e15)), unit = 1;

	while (ms / unit >= 100)
		unit *= 10;
	ms = (ms / unit + up) * unit;
	if (ms % 1000 == 0)
		return json_object_new_int64(ms / 1000);
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%" PRId64 ".%03" PRId64, ms / 1000, ms % 1000);
	while (text.data[text.len - 1] == '0')
		buf_resize(&text, text.len - 1);
	return json_object_new_double_s((double)ms / 1000, text.data);
}

json_object *estimate_to_json(struct seconds range)
{
	json_object *object = json_new_object();

	put(object, "min", rounded(range.min, false));
	put(object, "max", rounded(range.max, true));
	return object;
}
