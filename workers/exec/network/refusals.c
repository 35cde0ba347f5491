#include "workers/exec/network/refusals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

#define SOCKET_PREFIX ".s.PGSQL."

void refusals_add(struct refusals *r, enum refusal_kind kind, const char *address, uint16_t port)
{
	size_t i = 0;

	while (i < r->count && !text_equal(r->items[i].address, address))
		i++;
	if (i == MAX_REFUSALS) {
		r->others++;
		return;
	}
	if (i == r->count)
		r->items[r->count++] = (struct refusal){ xstrdup(address), kind, port };
	if (kind != REFUSED_FREE_PORT)
		r->items[i].kind = kind;
	r->items[i].count++;
}

void refusals_forget_port(struct refusals *r, uint16_t port)
{
	size_t kept = 0;

	for (size_t i = 0; i < r->count; i++)
		if (r->items[i].kind == REFUSED_FREE_PORT && r->items[i].port == port)
			free(r->items[i].address);
		else
			r->items[kept++] = r->items[i];
	r->count = kept;
}

/* A Postgres on this machine names its Unix socket after its port, whichever that is. */
static bool has_postgres_socket(struct task *t, uint16_t port)
{
	AUTO_FD int fd = open("/proc/net/unix", O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf table = { 0 };

	return fd >= 0 && buf_read(&table, fd, MIB(16)) &&
	       strstr(buf_str(&table), task_printf(t, SOCKET_PREFIX "%u\n", port));
}

static bool looks_like_postgres(struct task *t, const struct refusal *refusal)
{
	/* The usual ports of PgBouncer, Supavisor, DigitalOcean and Supabase's local stack. */
	static const uint16_t ports[] = { 6432, 6543, 25060, 54322 };
	const uint16_t port = refusal->port;

	if (refusal->kind == REFUSED_UNIX || refusal->kind == REFUSED_UDP)
		return strstr(refusal->address, SOCKET_PREFIX) != NULL;
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (port == ports[i])
			return true;
	return (port % 10000 >= 5432 && port % 10000 <= 5439) || has_postgres_socket(t, port) ||
	       (port != 80 && port != 443 && strstr(refusal->address, "postgres"));
}

static void add_remedy(struct task *t, const struct refusal *refusal, struct buf *remedies)
{
	const char *address = refusal->address;
	const char *remedy = refusal->kind == REFUSED_UDP || address[0] == '@'
				     ? "--allow-network any"
			     : refusal->kind == REFUSED_UNIX
				     ? task_printf(t, "%s in PGSANDBOX_EXEC_SOCKETS", address)
				     : task_printf(t,
						   address[0] == '[' ? "--allow-network '%s'"
								     : "--allow-network %s",
						   address);

	if (!text_equal(remedy, "--allow-network any") || !strstr(buf_str(remedies), remedy))
		buf_join(remedies, remedy[0] == '-' ? " " : ", and ", remedy);
}

static const char *advise(struct task *t, const struct refusals *r, bool never_connected)
{
	AUTO_BUF struct buf all = { 0 };
	AUTO_BUF struct buf databases = { 0 };
	AUTO_BUF struct buf remedies = { 0 };
	AUTO_BUF struct buf text = { 0 };

	/* Flags first, so that they can be copied in one piece. */
	for (int sockets = 0; sockets < 2; sockets++) {
		for (const struct refusal *one = r->items; one < r->items + r->count; one++) {
			if ((one->address[0] == '/') != sockets)
				continue;
			buf_join(&all, ", ", one->address);
			if (looks_like_postgres(t, one))
				buf_join(&databases, ", ", one->address);
			add_remedy(t, one, &remedies);
		}
	}
	buf_printf(&text, "The command was not allowed to connect to %s%s. ", buf_str(&all),
		   r->others ? ", and others" : "");
	if (databases.len > 0)
		buf_printf(&text,
			   "%s looks like another Postgres: make the program read DATABASE_URL, "
			   "which names its sandbox. ",
			   r->count == 1 ? "That" : databases.data);
	else if (never_connected)
		buf_add_str(&text, "It never connected to its sandbox. ");
	if (strstr(buf_str(&all), "docker.sock") || strstr(buf_str(&all), "podman.sock"))
		buf_add_str(&text,
			    "Through Docker's socket a command can become root, and read the "
			    "admin credential. ");
	return task_printf(t, "%sTo allow %s, start pgsandbox with %s", text.data,
			   r->count == 1 ? "it" : "them", buf_str(&remedies));
}

static void put_entry(json_object *list, const char *address, int64_t count)
{
	json_object *entry = push_object(list);

	put_string(entry, "address", address);
	put_int(entry, "count", count);
}

void refusals_report(struct task *t, const struct refusals *r, bool never_connected)
{
	json_object *list = put_array(t->result, "blockedConnections");

	for (size_t i = 0; i < r->count; i++)
		put_entry(list, r->items[i].address, r->items[i].count);
	if (r->others > 0)
		put_entry(list, "others", r->others);
	if (r->count > 0)
		put_string(t->result, "networkAdvice", advise(t, r, never_connected));
}
