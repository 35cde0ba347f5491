/* Times each kind of work on a check's copy, in a transaction that is rolled back. */
#include <sys/param.h>
#include <time.h>

#include "workers/sql/production/queries.h"
#include "workers/sql/session/verbs.h"

enum {
	TRIALS = 3 /* so that the median is what the least and the most leave */
};

static const struct {
	const char *name;
	bool per_byte;
	const char *sql;
} works[] = {
	{ "scanRow", false, "ALTER TABLE pgsandbox_rates.narrow ADD CHECK (id > 0)" },
	{ "scanByte", true, "ALTER TABLE pgsandbox_rates.wide ADD CHECK (id > 0)" },
	{ "rewriteRow", false, "ALTER TABLE pgsandbox_rates.narrow ALTER id TYPE bigint" },
	{ "rewriteByte", true, "ALTER TABLE pgsandbox_rates.wide ALTER id TYPE bigint" },
	{ "orderedIndexRow", false, "CREATE INDEX ON pgsandbox_rates.narrow (id)" },
	{ "textIndexRow", false, "CREATE INDEX ON pgsandbox_rates.narrow (word)" },
	{ "updateRow", false, "UPDATE pgsandbox_rates.narrow SET id = id + 1" },
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Adds the picoseconds that each unit took, in the quickest and in the median trial. */
static bool measure(struct task *t, PGconn *conn, const char *sql, int64_t units, json_object *rate)
{
	int64_t least = INT64_MAX, most = 0, sum = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		const int64_t before_ns = now_ns();

		if (!pg_command(t, conn, "SAVEPOINT trial"))
			return false;
		const int64_t start_ns = now_ns(), round_trip_ns = start_ns - before_ns;

		if (!pg_command(t, conn, "%s", sql))
			return false;
		const int64_t whole_ns = now_ns() - start_ns;
		const int64_t work_ns = MAX(whole_ns - round_trip_ns, whole_ns / 2);

		least = MIN(least, work_ns);
		most = MAX(most, work_ns);
		sum += work_ns;
		if (!pg_command(t, conn, "ROLLBACK TO trial"))
			return false;
	}
	put_int(rate, "least", least * 1000 / MAX(units, 1));
	put_int(rate, "median", (sum - least - most) * 1000 / MAX(units, 1));
	return true;
}

bool verb_measure_rates(struct task *t, struct request *r)
{
	PGconn *conn = r->session->conn;
	const PGresult *size = pg_query(t, conn, sql_rates_begin, PG_NO_PARAMS);
	bool measured = size != NULL;

	for (size_t i = 0; measured && i < COUNT_OF(works); i++)
		measured = measure(t, conn, works[i].sql,
				   pg_int(size, 0, works[i].per_byte ? "bytes" : "rows"),
				   put_object(t->result, works[i].name));
	if (measured)
		put_int(t->result, "rows", pg_int(size, 0, "rows"));
	PQclear(PQexec(conn, "ROLLBACK"));
	return measured;
}
