#include "policy/enforce/environment.h"

#include <string.h>
#include <unistd.h>

#include "ipc/base/secret.h"
#include "policy/enforce/policy.h"

void environment_wipe(void)
{
	for (char **entry = environ; *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	*environ = NULL;
	secret_wipe_traces();
}

void environment_keep_only(enum role role)
{
	char **kept = environ;

	for (char **entry = environ; *entry; entry++)
		if (policy_keeps_variable(role, *entry))
			*kept++ = *entry;
		else
			explicit_bzero(*entry, strlen(*entry));
	*kept = NULL;
	secret_wipe_traces();
}
