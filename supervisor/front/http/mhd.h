/* libmicrohttpd's functions. Only `serve` loads the library, so other commands start sooner. */
#ifndef SUPERVISOR_FRONT_HTTP_MHD_H
#define SUPERVISOR_FRONT_HTTP_MHD_H

#include <microhttpd.h>
#include <poll.h>

#include "ipc/base/task.h"

#define MHD_FUNCTIONS(X) \
	X(add_response_header) \
	X(create_response_from_buffer) \
	X(create_response_from_callback) \
	X(destroy_response) \
	X(get_connection_info) \
	X(get_connection_values) \
	X(get_fdset2) \
	X(get_timeout) \
	X(is_feature_supported) \
	X(lookup_connection_value) \
	X(queue_response) \
	X(quiesce_daemon) \
	X(resume_connection) \
	X(run_from_select) \
	X(start_daemon) \
	X(stop_daemon) \
	X(suspend_connection)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator */
#define MHD_MEMBER(name) __typeof__(MHD_##name) *name;

struct mhd {
	MHD_FUNCTIONS(MHD_MEMBER)
};

extern struct mhd mhd;

/* Loads the library, before the front applies its policy. mhd_check() reports any failure. */
void mhd_load(void);
MUST_USE bool mhd_check(struct task *t);

/*
 * Fills in a pollfd for each descriptor that the daemon waits for, except `ignored`, and returns
 * their number. The library's own epoll loop is not used, since it spins while a client stalls in a
 * TLS handshake.
 */
size_t mhd_watch(struct MHD_Daemon *daemon, int ignored, struct pollfd fds[FD_SETSIZE]);
/* Runs the daemon once. `fds` are those of mhd_watch(), after the poll. */
void mhd_advance(struct MHD_Daemon *daemon, const struct pollfd *fds, size_t count);

#endif
