/* Waiting for the server's statistics. */
#include "workers/sql/migration/baseline.h"

enum {
	COLLECTOR_DELAY_MS = 600
};

/*
 * Before Postgres 15, a session sends its counts to the collector when it goes idle, at most twice
 * a second, and a reader accepts a file of them that is up to half a second old.
 */
void statistics_settle(struct comparison *cmp)
{
	if (!cmp->statistics_settled && pg_major(cmp->base->conn) < 15)
		sleep_ms(COLLECTOR_DELAY_MS);
	cmp->statistics_settled = true;
}
