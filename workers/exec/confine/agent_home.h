/*
 * An agent's home: a directory among the repository's caches, which no unconfined program reads.
 * The outer process fills it, and keeps the login in it in step with the user's. The agent may have
 * put anything there, so no link is followed and no content is interpreted.
 */
#ifndef WORKERS_EXEC_CONFINE_AGENT_HOME_H
#define WORKERS_EXEC_CONFINE_AGENT_HOME_H

#include "workers/exec/confine/agent.h"

struct logins;

/* Makes plan->agent->home, and copies the settings and the login into it. */
MUST_USE struct logins *agent_home_fill(struct task *t, const struct plan *plan);
/*
 * Copies each file of the login that has changed to the other side; if both have, the user's
 * counts. Returns the user's path of one that could not be written, with errno set; or NULL.
 */
const char *agent_home_sync(struct logins *logins);

#endif
