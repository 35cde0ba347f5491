/* What a container image's name says about Postgres. */
#ifndef WORKERS_REPO_IMAGE_H
#define WORKERS_REPO_IMAGE_H

#include "ipc/base.h"

/* The major that it runs, or 0. Variables stand for their defaults. */
unsigned image_major(const char *image);

#endif
