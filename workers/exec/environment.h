/* Filters the environment that a command inherits. */
#ifndef WORKERS_EXEC_ENVIRONMENT_H
#define WORKERS_EXEC_ENVIRONMENT_H

#include "ipc/args/exec.h"

/*
 * Removes from this process's environment, and wipes, what no command may have: libpq's variables,
 * our own secrets, and any variable that holds a Postgres connection string. Unless `inherit` is
 * set, it also removes all that is not in exec_passed_variables, PGSANDBOX_EXEC_PASS_ENV or `more`.
 * Returns the sorted names of the forbidden variables that the command would otherwise have had, in
 * an array that the task owns.
 */
json_object *environment_filter(struct task *t, bool inherit, const json_object *more) NEVER_NULL;

/*
 * Returns this process's environment with the request's `env` added, in an array that the task
 * owns, or NULL if one of those variables is refused. The worker's own environment stays as it is.
 */
MUST_USE char *const *environment_for_command(struct task *t, const struct exec_args *args);

/* Whether `value` contains a connection string in URL, JDBC, keyword or ADO.NET form. */
bool environment_holds_connection_string(const char *value);

#endif
