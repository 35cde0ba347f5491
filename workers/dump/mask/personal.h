/* Tells by a column's name whether a type that usually stays holds something personal. */
#ifndef WORKERS_DUMP_MASK_PERSONAL_H
#define WORKERS_DUMP_MASK_PERSONAL_H

#include "workers/dump/mask/type.h"

bool personal_name(const char *column, enum family family);

#endif
