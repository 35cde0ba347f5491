#include "supervisor/front/call/caller.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

static _Thread_local struct caller current;

const struct caller *caller_current(void)
{
	return &current;
}

void caller_become(const struct caller *caller)
{
	current = caller ? *caller : (struct caller){ 0 };
}

bool caller_may_use_group(const char *group)
{
	AUTO_FREE char *item = xasprintf(",%s,", group);

	return !current.groups[0] || strstr(current.groups, item);
}
