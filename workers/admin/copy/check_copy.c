/* The copy on which a migration is checked. Its admin worker removes it if the front exits. */

#include "ipc/args/admin.h"
#include "ipc/args/copy.h"
#include "workers/admin/copy/copy.h"
#include "workers/admin/copy/template.h"
#include "workers/admin/core/admin.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/holds.h"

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
	struct new_sandbox fresh;

	template_fill(t, a, profile, input, &fresh);
	return finish(t, a, &fresh);
}

bool verb_begin_check_copy(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	struct sandbox source;
	struct new_sandbox fresh;

	args.spec = (struct sandbox_spec){ .name_hint = "migration check", .is_scratch = true };
	if (!verb_end_check_copy(t, a, NULL))
		return false;
	if (args.template_name)
		return template_place(t, a, &args, begin_from_template);
	return fork_fill(t, a, &args, &fresh, &source) && finish(t, a, &fresh);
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
