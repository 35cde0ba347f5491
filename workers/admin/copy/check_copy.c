/* The copy on which a migration is checked. Its admin worker removes it if the front exits. */

#include "ipc/args/admin.h"
#include "ipc/args/copy.h"
#include "workers/admin/copy/copy.h"
#include "workers/admin/copy/template.h"
#include "workers/admin/core/admin.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

/* Holds the copy, and marks it ready. */
static bool finish(struct task *t, struct admin *a, struct new_sandbox *fresh)
{
	AUTO_FD int lock = -1;
	const bool held =
		t->error.code == E_NONE &&
		holds_take(t, fresh->sandbox.server, fresh->sandbox.id, true, &lock, NULL);

	if (held)
		sandbox_audit(t, &fresh->sandbox, "check_migration", task_object(t));
	if (!create_finish(t, fresh))
		return false;
	a->check_copy.lock = take_fd(&lock);
	a->check_copy.server = fresh->sandbox.server;
	a->check_copy.id = xstrdup(fresh->sandbox.id);
	return true;
}

static bool begin_from_template(struct task *t, struct admin *a, const struct profile *profile,
				const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	struct new_sandbox fresh;

	args.spec.allow_create_database &= profile->allow_create_database;
	template_fill(t, a, profile, &args, &fresh);
	return finish(t, a, &fresh);
}

static bool begin_from_sandbox(struct task *t, struct admin *a, struct copy_args *args)
{
	struct sandbox source;
	struct new_sandbox fresh;

	if (!sandbox_find(t, a, &args->selector, &source))
		return false;
	const PGresult *rights =
		metadata_query(t, source.server, sql_sandbox_rights, PG_PARAMS(source.id));

	if (!rights)
		return false;
	args->spec.allow_create_database |= !source.dedicated && pg_bool(rights, 0, "creates");
	args->spec.allow_create_database &= source.server->profile->allow_create_database;
	return fork_fill(t, a, args, &fresh, &source) && finish(t, a, &fresh);
}

/* The copy may create databases if the project or the sandbox does, and the profile allows it. */
bool verb_begin_check_copy(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;

	args.spec.name_hint = "migration check";
	args.spec.is_scratch = true;
	return verb_end_check_copy(t, a, NULL) &&
	       (args.template_name ? template_place(t, a, &args, begin_from_template)
				   : begin_from_sandbox(t, a, &args));
}

bool verb_end_check_copy(struct task *t, struct admin *a, const void *input)
{
	AUTO_FREE char *id = a->check_copy.id;

	(void)input;
	a->check_copy.id = NULL;
	if (!id)
		return true;
	const bool deleted =
		verb_delete(t, a,
			    &(struct selector_args){
				    { { a->check_copy.server->profile->name, NULL }, id, NULL } });

	close_at(&a->check_copy.lock);
	return deleted;
}
