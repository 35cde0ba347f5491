#include "workers/exec/resolver/destinations.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/args/agent.h"
#include "ipc/args/exec.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"

#define VARIABLE "PGSANDBOX_EXEC_NETWORK"

enum {
	MAX_DESTINATIONS = 256
};

static void add(struct destinations *d, const char *name, struct address address, bool is_server)
{
	d->items[d->count++] = (struct destination){ name, address, is_server };
}

static bool parse(struct task *t, struct destinations *d, const char *text, bool is_server)
{
	struct authority parsed;

	if (!authority_parse(text, &parsed) || parsed.address.port == 0)
		return false;
	const uint16_t port = parsed.address.port;
	const size_t len = strlen(parsed.name);

	if (len > 1 && parsed.name[len - 1] == '.')
		parsed.name[len - 1] = '\0';
	if (strcasecmp(parsed.name, "localhost") == 0) {
		add(d, NULL, (struct address){ AF_INET, port, { IN_LOOPBACKNET, 0, 0, 1 } },
		    is_server);
		add(d, NULL, (struct address){ AF_INET6, port, { [15] = 1 } }, is_server);
	} else if (parsed.is_numeric) {
		add(d, NULL, is_server ? address_as_target(parsed.address) : parsed.address,
		    is_server);
	} else {
		add(d, task_strdup(t, parsed.name), parsed.address, is_server);
	}
	return true;
}

static bool read_list(struct task *t, struct destinations *d, const char *setting, const char *list)
{
	char *rest = task_strdup(t, list);

	for (const char *item; (item = strsep(&rest, "," WHITESPACE));) {
		if (d->count >= MAX_DESTINATIONS)
			return fail(t, E_INVALID_CONFIG, "more than %d destinations are allowed",
				    MAX_DESTINATIONS);
		if (strcasecmp(item, "any") == 0)
			d->any = true;
		else if (item[0] && !parse(t, d, item, false))
			return fail(t, E_INVALID_CONFIG, "%s holds \"%s\", which is not HOST:PORT",
				    setting, strchr(item, '@') ? "****" : item) ||
			       with_hint(t, "Give a name or an address, and a port, as in "
					    "localhost:6379 or [::1]:6379; or `any`. There are no "
					    "URLs, wildcards or ranges.");
	}
	return true;
}

bool destinations_read(struct task *t, const struct buf *guards, struct destinations *d)
{
	*d = (struct destinations){ .items = task_alloc(t, MAX_DESTINATIONS + 2,
							sizeof(*d->items)) };
	for (const char *at = NULL; (at = guard_next(guards, at)) && d->count < MAX_DESTINATIONS;) {
		if (at[0] == GUARD_SOCKET)
			d->server_socket = path_resolve(t, at + 1);
		else if (at[0] == GUARD_SERVER && !parse(t, d, at + 1, true))
			task_warn(t,
				  "The command cannot reach its server's address, %s, unless it "
				  "is allowed `any` network.",
				  at + 1);
		else if (at[0] == GUARD_AGENT && at[1] == AGENT_HOST &&
			 !read_list(t, d, "the agent's profile", at + 2))
			return false;
	}
	for (char *const *given = launch_limits.allowed_network; given && *given; given++)
		if (!read_list(t, d, "--allow-network", *given))
			return false;
	return read_list(t, d, VARIABLE, getenv(VARIABLE));
}

const struct destination *destinations_find(const struct destinations *d,
					    const struct address *address)
{
	for (size_t i = 0; i < d->count; i++)
		if (!d->items[i].name && address_equal(&d->items[i].address, address))
			return &d->items[i];
	return NULL;
}
