#include "workers/admin/core/identity.h"

#include "ipc/base/text.h"

static const struct identity unlimited;
static const struct identity *current = &unlimited;

const struct identity *identity_current(void)
{
	return current;
}

const struct identity *identity_assume(const struct identity *identity)
{
	const struct identity *last = current;

	current = identity ? identity : &unlimited;
	return last;
}

const char *identity_name(void)
{
	return current->name;
}

bool identity_sees(const char *maker)
{
	return !current->name || text_equal(current->name, maker);
}
