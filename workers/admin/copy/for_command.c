/* The sandbox of a command such as with-database's, which is fast until it is kept. */
#include "ipc/args/admin.h"
#include "ipc/args/copy.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/sandbox/sandbox.h"

static bool create(struct task *t, struct admin *a, const struct copy_args *args)
{
	return args->template_name
		       ? verb_from_template(t, a, args)
		       : verb_create(t, a,
				     &(struct create_args){ args->selector.target, args->spec });
}

bool verb_create_for_command(struct task *t, struct admin *a, const void *input)
{
	AUTO_TASK struct task first = task_new();
	struct copy_args args = *(const struct copy_args *)input;

	args.spec.for_one_command = true;
	if (create(&first, a, &args) || first.error.code != E_DEDICATED_UNAVAILABLE ||
	    dedicated_is_asked(&args.spec)) {
		put_all(t->result, first.result);
		return task_inherit(t, &first);
	}
	/* A cluster of its own was only for speed. */
	return create(t, a, input);
}

bool verb_keep(struct task *t, struct admin *a, const void *input)
{
	struct sandbox s;

	return sandbox_find(t, a, &((const struct selector_args *)input)->selector, &s) &&
	       (!s.dedicated || dedicated_keep(t, s.dedicated));
}
