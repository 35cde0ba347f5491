#include "supervisor/front/tools/migration/production.h"

bool migration_judge_by_production(struct migration_check *check)
{
	for (size_t i = 0; i < json_count(check->fill.failures); i++) {
		const json_object *failure = json_at(check->fill.failures, i);

		finding_add(check->evidence.findings, F_DEPENDS_ON_DATA, NULL,
			    get_int(failure, "statementIndex"),
			    task_printf(&check->c->task, "Only with generated rows: %s",
					get_string(failure, "message")));
	}
	return true;
}
