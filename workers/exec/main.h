/* The exec worker's entry point. */
#ifndef WORKERS_EXEC_MAIN_H
#define WORKERS_EXEC_MAIN_H

#include "ipc/base/task.h"

/*
 * Runs the worker in a fresh child, and returns its exit status. With `inherit`, the command gets
 * every variable that leads to no other database.
 */
int exec_main(int front, int admin, int leases, bool inherit);
/* Fails as every command would, if --allow-network or its variable cannot be understood. */
MUST_USE bool exec_check_destinations(struct task *t);

#endif
