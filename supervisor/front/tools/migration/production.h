/* Judges a check's evidence by production: by its rows and sizes, as far as they are known. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_PRODUCTION_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_PRODUCTION_H

#include "supervisor/front/tools/migration/check.h"

/* Call this after the last runs, while their copy exists. Adds to the evidence, and refines it. */
MUST_USE bool migration_judge_by_production(struct migration_check *check);

#endif
