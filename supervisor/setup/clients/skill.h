/* The guide for agents that `pgsandbox setup --skill` installs, in the Agent Skills format. */
#ifndef SUPERVISOR_SETUP_CLIENTS_SKILL_H
#define SUPERVISOR_SETUP_CLIENTS_SKILL_H

#include "supervisor/setup/clients/clients.h"

/* Returns where the guide goes for a client's file, whose `skills` must be set. */
struct user_file skill_file(struct task *t, const struct client_file *file);
/*
 * Returns where 0.6.0 put Gemini's copy of a guide that is in .agents/skills. Gemini reads both
 * folders, and warns of a conflict. The path is NULL if there is no such second file.
 */
struct user_file skill_second_copy(struct task *t, const struct user_file *file);
/* Whether the text is a guide that some release wrote, and that nobody has edited since. */
bool skill_is_untouched(const struct buf *bytes);
/* Writes this release's guide, and removes its second copy. One that was edited stays, with a
 * warning. */
bool skill_install(struct task *t, const struct user_file *file, bool dry_run, enum change *change);

#endif
