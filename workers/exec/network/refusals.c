#include "workers/exec/network/refusals.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/address.h"
#include "ipc/base/text.h"

void refusals_add(struct refusals *r, enum refusal_kind kind, const char *address, uint16_t port,
		  bool is_unanswered)
{
	AUTO_FREE char *shown = xstrdup(address);
	size_t i = 0;

	/* The command chooses a socket's name, and the advice must stay one line. */
	for (char *c = shown; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	if (is_unanswered && kind == REFUSED_TCP && r->excused_ports[port / 8] & 1 << port % 8)
		return;
	while (i < r->count && !text_equal(r->items[i].address, shown))
		i++;
	if (i == MAX_REFUSALS) {
		r->others++;
		return;
	}
	if (i == r->count)
		r->items[r->count++] = (struct refusal){ xstrdup(shown), kind, port, 0, true };
	r->items[i].is_unanswered &= is_unanswered;
	r->items[i].count++;
}

/* Forgets the unanswered attempts on `path` or, if that is NULL, on the TCP port. */
static void forget(struct refusals *r, const char *path, uint16_t port)
{
	size_t kept = 0;

	for (const struct refusal *one = r->items; one < r->items + r->count; one++)
		if (one->is_unanswered && (path ? text_equal(one->address, path)
						: one->kind == REFUSED_TCP && one->port == port))
			free(one->address);
		else
			r->items[kept++] = *one;
	r->count = kept;
}

void refusals_excuse_port(struct refusals *r, uint16_t port)
{
	r->excused_ports[port / 8] |= (uint8_t)(1 << port % 8);
	forget(r, NULL, port);
}

void refusals_excuse_path(struct refusals *r, const char *path)
{
	forget(r, path, 0);
}

/* A Postgres on this machine names its Unix socket after its port, whichever that is. */
static bool has_postgres_socket(struct task *t, uint16_t port)
{
	AUTO_FD int fd = open("/proc/net/unix", O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf table = { 0 };

	return fd >= 0 && buf_read(&table, fd, MIB(16)) &&
	       strstr(buf_str(&table), task_printf(t, POSTGRES_SOCKET_PREFIX "%u\n", port));
}

static bool looks_like_postgres(struct task *t, const struct refusal *refusal)
{
	/* The usual ports of PgBouncer, Supavisor, DigitalOcean and Supabase's local stack. */
	static const uint16_t ports[] = { 6432, 6543, 25060, 54322 };
	const uint16_t port = refusal->port;

	if (refusal->kind != REFUSED_TCP)
		return strstr(refusal->address, POSTGRES_SOCKET_PREFIX) != NULL;
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (port == ports[i])
			return true;
	return (port % 10000 >= 5432 && port % 10000 <= 5439) || has_postgres_socket(t, port) ||
	       (port != 80 && port != 443 && strstr(refusal->address, "postgres"));
}

/* Whether a socket is one of those that start programs, sign or type for their user. */
static bool acts_as_user(const struct refusal *refusal)
{
	static const char *const patterns[] = {
		"*docker.sock", "*podman.sock", "*containerd.sock", "*/libvirt/*", "*/bus",
		"*/dbus*",	"*/systemd/*",	"*/.X11-unix/*",    "*/wayland-*", "*/tmux-*",
		"*/ssh-*",	"*ssh*agent*",	"*/S.gpg-agent*",   "*/keyring/*", "/run/user/*",
	};

	for (size_t i = 0; refusal->kind == REFUSED_PATH && i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], refusal->address, 0) == 0)
			return !strstr(refusal->address, POSTGRES_SOCKET_PREFIX);
	return false;
}

/* Nothing allows another program's abstract socket. */
static void add_remedy(struct task *t, const struct refusal *refusal, struct buf *remedies)
{
	static const char any[] = "--allow-network any";
	const char *address = refusal->address, *quote = address[0] == '[' ? "'" : "";

	if (refusal->kind == REFUSED_TCP)
		buf_join(remedies, " ",
			 task_printf(t, "--allow-network %s%s%s", quote, address, quote));
	else if (refusal->kind == REFUSED_PATH)
		buf_join(remedies, ", and ",
			 task_printf(t, "%s in PGSANDBOX_EXEC_SOCKETS", address));
	else if (refusal->kind == REFUSED_UDP && !strstr(buf_str(remedies), any))
		buf_join(remedies, " ", any);
}

static const char *advise(struct task *t, const struct refusals *r, bool never_connected)
{
	AUTO_BUF struct buf all = { 0 };
	AUTO_BUF struct buf databases = { 0 };
	AUTO_BUF struct buf powerful = { 0 };
	AUTO_BUF struct buf remedies = { 0 };
	AUTO_BUF struct buf text = { 0 };

	/* Flags first, so that they can be copied in one piece. */
	for (int sockets = 0; sockets < 2; sockets++) {
		for (const struct refusal *one = r->items; one < r->items + r->count; one++) {
			if ((one->kind == REFUSED_PATH) != sockets)
				continue;
			buf_join(&all, ", ", one->address);
			if (looks_like_postgres(t, one))
				buf_join(&databases, ", ", one->address);
			if (acts_as_user(one))
				buf_join(&powerful, ", ", one->address);
			else
				add_remedy(t, one, &remedies);
		}
	}
	buf_printf(&text, "The command %swas not allowed to connect to %s%s. ",
		   never_connected && databases.len == 0 ? "never connected to its sandbox, and "
							 : "",
		   buf_str(&all), r->others ? ", and others" : "");
	if (databases.len > 0)
		buf_printf(&text,
			   "%s looks like another Postgres: make the program read DATABASE_URL, "
			   "which names its sandbox. ",
			   r->count == 1 ? "That" : databases.data);
	if (powerful.len > 0)
		buf_printf(&text,
			   "Keep %s closed: through such a socket a command can act as you or as "
			   "root, unconfined. ",
			   r->count == 1 ? "it" : powerful.data);
	if (remedies.len == 0)
		return powerful.len > 0 ? task_strdup(t, text_trim(text.data))
					: task_printf(t, "%sNo setting allows an abstract socket.",
						      text.data);
	return task_printf(t, "%sTo allow %s, start pgsandbox with %s", text.data,
			   powerful.len > 0 ? "the rest"
			   : r->count == 1  ? "it"
					    : "them",
			   buf_str(&remedies));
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
