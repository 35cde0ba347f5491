#include "workers/exec/leases.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/base/random.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/policy.h"

static struct address loopback_at(uint16_t port)
{
	return (struct address){ AF_INET, port, { 127, 0, 0, 1 } };
}

static bool listen_for_command(struct task *t, struct leases *leases)
{
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(own);
	AUTO_BUF struct buf token = { 0 };
	unsigned char bytes[LEASE_TOKEN_LEN / 2];

	leases->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (leases->listener < 0 ||
	    bind(leases->listener, (const struct sockaddr *)&own, size) != 0 ||
	    listen(leases->listener, SOMAXCONN) != 0 ||
	    getsockname(leases->listener, (struct sockaddr *)&own, &size) != 0)
		return fail(t, E_SPAWN_FAILED, "cannot listen for leases: %s", strerror(errno));
	random_bytes(bytes, sizeof(bytes));
	buf_add_hex(&token, bytes, sizeof(bytes));
	memcpy(leases->token, token.data, sizeof(leases->token));
	broker_allow(leases->broker,
		     (struct destination){ .address = loopback_at(ntohs(own.sin_port)) });
	return setenv(LEASE_VARIABLE,
		      task_printf(t, "http://127.0.0.1:%u/%s", ntohs(own.sin_port), leases->token),
		      1) == 0 ||
	       fail(t, E_SPAWN_FAILED, "out of memory");
}

/* The endpoint waits in its channel until the front has had an admin worker claim that. */
static void hand_over(struct leases *leases, bool at_once)
{
	AUTO_FRAME struct frame endpoint = { VERB_LEASE_ENDPOINT, json_new_object(),
					     .secret = secret_from_str(leases->token),
					     .fds = { { take_fd(&leases->listener) }, 1 } };

	put_string(endpoint.body, "urlScheme", leases->url_scheme);
	put_bool(endpoint.body, "atOnce", at_once);
	if (!frame_send(leases->admin, &endpoint) ||
	    !frame_send(leases->front, &(struct frame){ .verb = VERB_LEASES_WANTED }))
		close_at(&leases->admin);
}

/* Lets the command reach the copies' port, and says whether it may have changed its own database.
 */
static void on_copied(struct leases *leases)
{
	AUTO_FRAME struct frame copied = { 0 };
	AUTO_TASK struct task t = task_new();

	if (!frame_receive(leases->admin, &copied) || copied.verb != VERB_LEASES_COPIED ||
	    !policy_accepts(ROLE_EXEC, ROLE_ADMIN, copied.verb)) {
		close_at(&leases->admin);
		return;
	}
	const int64_t port = get_int(copied.body, "port");

	put_bool(t.result, "connected", broker_was_connected(leases->broker));
	if (port > 0)
		broker_allow(leases->broker,
			     (struct destination){ NULL, loopback_at((uint16_t)port), true });
	frame_reply(leases->admin, &t, NULL);
}

bool leases_open(struct task *t, struct leases *leases, const struct exec_args *args,
		 struct broker *broker)
{
	leases->url_scheme = args->url_scheme;
	leases->broker = broker;
	if (args->leases_first && args->local_container)
		return fail(t, E_INVALID_ARGUMENTS, "a container cannot reach the URL for leases");
	if (!args->leases || args->local_container) {
		close_at(&leases->admin);
		return true;
	}
	if (!listen_for_command(t, leases))
		return false;
	if (!args->leases_first)
		return true;
	hand_over(leases, true);
	struct pollfd fds[] = { { leases->admin, POLLIN, 0 }, { leases->front, POLLIN, 0 } };

	if (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) < 0 || fds[1].revents)
		return fail(t, E_CANCELLED, "the call was cancelled before its command began");
	on_copied(leases);
	return true;
}

struct pollfd leases_poll(const struct leases *leases)
{
	return (struct pollfd){ leases->listener >= 0 ? leases->listener : leases->admin, POLLIN,
				0 };
}

void leases_step(struct leases *leases)
{
	if (leases->listener >= 0)
		hand_over(leases, false);
	else
		on_copied(leases);
}

void leases_close(struct leases *leases)
{
	close_at(&leases->listener);
	close_at(&leases->admin);
}
