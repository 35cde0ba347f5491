/* Knows by their names the tables in which migration tools keep their history. */
#ifndef WORKERS_PG_HISTORY_H
#define WORKERS_PG_HISTORY_H

#include "ipc/base/base.h"

bool history_table(const char *schema, const char *name);

#endif
