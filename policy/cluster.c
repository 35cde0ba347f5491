/* The cluster helper: one short-lived process for each operation on a managed cluster. */
#include "policy/enforce/policy.h"
#include "policy/enforce/programs.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_CLUSTER_DISCOVER,	ROLE_ADMIN, "lists the installed Postgres majors" },
	{ VERB_CLUSTER_INIT,		ROLE_ADMIN, "runs initdb, and closes its databases to PUBLIC" },
	{ VERB_CLUSTER_START,		ROLE_ADMIN, "writes the settings and starts postgres" },
	{ VERB_CLUSTER_TAKE_OVER,	ROLE_ADMIN, "starts postgres in place of a server of PGSandbox 0.5.0" },
	{ VERB_CLUSTER_STOP,		ROLE_ADMIN, "asks for a fast shutdown" },
	{ VERB_CLUSTER_WRITE_HBA,	ROLE_ADMIN, "writes pg_hba.conf for the sandboxes that may create databases" },
	{ VERB_CLUSTER_REMOVE_ORPHAN,	ROLE_ADMIN, "removes data/base/OID, which a crash in CREATE DATABASE left" },
	{ VERB_CLUSTER_STATUS,		ROLE_ADMIN, "says whether the cluster runs, and on which port" },
	{ VERB_DEDICATED_PROBE,		ROLE_ADMIN, "says whether a dedicated cluster can be confined, and copied by reflink" },
	{ VERB_DEDICATED_INIT,		ROLE_ADMIN, "runs initdb for the cluster that empty dedicated ones are copied from" },
	{ VERB_DEDICATED_COPY,		ROLE_ADMIN, "shuts a dedicated cluster down, and copies its data to a new one" },
	{ VERB_DEDICATED_START,		ROLE_ADMIN, "starts a dedicated cluster, under policy/dedicated.c" },
	{ VERB_DEDICATED_STOP,		ROLE_ADMIN, "ends all processes of a dedicated cluster" },
	{ VERB_DEDICATED_SWAP,		ROLE_ADMIN, "exchanges the data of two dedicated clusters, for a reset" },
	{ VERB_DEDICATED_REMOVE,	ROLE_ADMIN, "ends a dedicated cluster, and removes its directory" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_HOME",		"the state directory" },
	{ "HOME",			"the default state directory" },
	{ "PGSANDBOX_POSTGRES_*",	"where Postgres is installed, and which user it runs as" },
	{ "PGSANDBOX_LISTEN_ADDRESSES",	"where Postgres listens besides 127.0.0.1" },
	{ "PGSANDBOX_ISOLATION",	"how a dedicated cluster is confined" },
	{ "PATH",			"where else Postgres may be installed; the server does not inherit it" },
	{ 0 }
};

/* Where Postgres is looked for, besides the variables above and our own installations. */
const struct package_place postgres_package_places[] = {
	{ "/usr/lib/postgresql",		"",		"*",		"/bin" }, /* Debian */
	{ "/usr",				"pgsql-",	"*",		"/bin" }, /* PGDG's RPMs */
	{ "/usr/lib",				"postgresql",	"[0-9]*",	"/bin" }, /* SUSE */
	{ "/usr/libexec",			"postgresql",	"[0-9]*",	"" },	  /* Alpine */
	{ "/opt/local/lib",			"postgresql",	"*",		"/bin" }, /* ports */
	{ "/home/linuxbrew/.linuxbrew/opt",	"postgresql@",	"*",		"/bin" }, /* Homebrew */
	{ 0 }
};

const char postgres_source_build[] = "/usr/local/pgsql/bin";

static const struct limit_rule limits[] = {
	{ LIMIT(CORE), 0, "a core file would hold the sandboxes' data" },
	{ 0 }
};
/* clang-format on */

const struct policy cluster_policy = {
	.comm = "pgsb-cluster",
	.holds = "a SCRAM verifier of the managed admin's password",
	.unfiltered = "It becomes Postgres, which would inherit any filter or Landlock domain. "
		      "Before it reads its request it sets no_new_privs, drops every capability "
		      "and, if root, takes the cluster's uid and a gid that no group has.",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
};
