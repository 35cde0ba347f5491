/* The supervisor's loop: starts the front, serves the verbs of its policy, and reaps. */
#ifndef SUPERVISOR_SUPERVISE_H
#define SUPERVISOR_SUPERVISE_H

#include "supervisor/intake.h"

/* Returns the front's exit status, once no child is left. */
int supervise(const struct intake *intake);

#endif
