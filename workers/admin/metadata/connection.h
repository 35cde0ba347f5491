/* The admin's connection to one server, and further sessions in that server's other databases. */
#ifndef WORKERS_ADMIN_METADATA_CONNECTION_H
#define WORKERS_ADMIN_METADATA_CONNECTION_H

#include "workers/admin/core/admin.h"
#include "workers/admin/core/config.h"
#include "workers/admin/core/password.h"
#include "workers/admin/core/state.h"
#include "workers/pg/options.h"
#include "workers/pg/pg.h"

struct server {
	struct server *next;
	const struct profile *profile;
	const struct state *state;
	struct admin *admin;
	struct server
		*shared; /* of a dedicated cluster: the server that has its metadata and keys */
	/* The members below are valid only while `conn` is set. */
	PGconn *conn; /* to the database that holds the metadata */
	struct task scope;
	struct pg_options address; /* for sandboxes' clients; no user or password */
	struct pg_options login;   /* the admin's own options */
	const char *schema;	   /* of the metadata, quoted */
	struct kept_plans *plans;  /* the connection's prepared statements */
	bool superuser;
	bool fsync;
	bool crowded;		  /* connections are scarce, so none is to be kept idle */
	bool has_deferred;	  /* a drop was left to a refill, which is not yet asked for */
	bool no_orphans;	  /* cleanup found no orphan directory */
	const char *recovered_at; /* time of the last crash recovery, once read */
	struct keyring keys;
};

/* Returns the server that has this one's metadata. */
struct server *server_shared(struct server *server) NEVER_NULL;

/* Returns the options with which server_connect_to() logs in. The task owns them. */
struct pg_options server_session_options(struct task *t, const struct server *server,
					 const char *database, const char *role);
/*
 * Opens an admin session in another database, overriding whatever its owner has set with ALTER
 * DATABASE SET. The session acts as `role` if that is given, which must be a name of our making.
 * The task owns the connection.
 */
MUST_USE PGconn *server_connect_to(struct task *t, const struct server *server,
				   const char *database, const char *role);
/* Runs SQL in such a session, which it then closes. The task owns the result. */
MUST_USE PGresult *server_query_in(struct task *t, const struct server *server,
				   const char *database, const char *sql);

enum attempt {
	ATTEMPT_DONE,
	ATTEMPT_REFUSED, /* with an expected SQLSTATE; the task has no error */
	ATTEMPT_FAILED,
};

/* Runs a command that the caller expects to be refused at times, with one of `sqlstates`. */
MUST_USE enum attempt server_attempt(struct task *t, PGconn *conn, const char *sql,
				     const char *const *sqlstates);
#define SQLSTATES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The role that the admin acts as. The task owns the name. */
struct admin_role {
	const char *name; /* quoted; some servers crash on the keyword CURRENT_USER */
	bool can_inherit; /* the privileges of a role that it joins */
};

/* Looks up the role that the admin's connection acts as. */
MUST_USE bool admin_role_read(struct task *t, const struct server *server,
			      struct admin_role *admin);
/* Sets the error for an admin that is NOINHERIT, and returns false. */
bool admin_role_refuse_noinherit(struct task *t, const struct server *server,
				 const struct admin_role *admin);

#define LOCK_MONITOR_NAME "pgsandbox lock monitor"

/* Starts the lock monitor (see server/lock_table.h) of a managed cluster, unless one runs. */
void lock_monitor_start(const struct pg_options *login);

#endif
