#include "policy/enforce/dedicated_tier.h"

#include <stdlib.h>

#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"

#define NEED "superuser and serverSettings let a caller run any code, which must be confined"

bool dedicated_check_tier(struct task *t)
{
	if (text_equal(getenv("PGSANDBOX_ISOLATION"), "host"))
		return fail(t, E_DEDICATED_UNAVAILABLE, NEED ", and PGSANDBOX_ISOLATION is host") ||
		       with_hint(t, "Unset PGSANDBOX_ISOLATION, or do without those inputs.");
	return landlock_abi() >= LANDLOCK_MIN_ABI ||
	       fail(t, E_DEDICATED_UNAVAILABLE,
		    NEED "; that needs Landlock ABI %d, and this kernel offers %d",
		    LANDLOCK_MIN_ABI, landlock_abi());
}
