/*
 * The two ways to install Postgres. Each sets `installMethod` and `package` in the result once it
 * knows them. One that this machine does not offer fails with local_postgres_unavailable.
 */
#ifndef SUPERVISOR_INSTALL_ROUTES_H
#define SUPERVISOR_INSTALL_ROUTES_H

#include "supervisor/install/step.h"

typedef bool install_route(struct task *t, const struct installer *in);

MUST_USE install_route package_install, conda_install;

#endif
