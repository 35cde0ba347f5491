/* `pgsandbox policy --summary`: a row for each role, worked out from the tables in policy/. */
#ifndef SUPERVISOR_FRONT_CLI_POLICY_SUMMARY_H
#define SUPERVISOR_FRONT_CLI_POLICY_SUMMARY_H

#include "policy/enforce/policy.h"

/* Fills `row` with the most that the role's filters allow. */
void policy_summary_describe(json_object *row, enum role role);
/* Prints an array of such rows as a table, with its legend. */
void policy_summary_print(const json_object *rows);

#endif
