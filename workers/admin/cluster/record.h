/* A managed cluster's record: the JSON file in the state directory that holds its admin URL. */
#ifndef WORKERS_ADMIN_CLUSTER_RECORD_H
#define WORKERS_ADMIN_CLUSTER_RECORD_H

#include "workers/admin/core/admin.h"

enum cluster_phase {
	PHASE_NONE,	    /* there is no record */
	PHASE_INITIALIZING, /* initdb has begun; its output may be discarded */
	PHASE_STOPPED,	    /* by a clean stop, or never started */
	PHASE_STARTED,	    /* it runs, unless it has died */
};

/* What the record keeps in order to notice an unclean reboot, and to see it through. */
struct reboot {
	const char *boot_id; /* of the last start */
	bool durable;	     /* fsync is on, and what was written without it has been flushed */
	bool pending;	     /* an unclean reboot is not handled yet, so nothing may connect */
};

/* A managed cluster, as its record describes it. The task that read it owns the strings. */
struct cluster {
	unsigned major; /* 0 for the default cluster */
	enum cluster_phase phase;
	bool needs_adoption;   /* the record is of PGSandbox 0.5.0 */
	bool settings_current; /* the server runs with this release's settings */
	unsigned port;
	struct reboot reboot;
	json_object *record;
	const struct secret *admin_url;
	struct pg_options options;
};

/* Lists the majors of the clusters that have a record, in order. Returns their number. */
size_t cluster_list(const struct admin *a, unsigned majors[static POSTGRES_MAX_MAJOR]);
bool cluster_exists(struct task *t, const struct admin *a, unsigned major);
/* Reads a cluster's record, without a lock. If there is none, c->phase is PHASE_NONE. */
MUST_USE bool cluster_read(struct task *t, const struct admin *a, unsigned major,
			   struct cluster *c);
/*
 * Stores `c` with that phase, unless nothing has changed. `install` may be NULL. The caller holds
 * the cluster's lock. Of a record that still needs adoption, only the phase is changed.
 */
MUST_USE bool cluster_write(struct task *t, const struct admin *a, struct cluster *c,
			    enum cluster_phase phase, const struct postgres_install *install);

const char *cluster_record_name(struct task *t, unsigned major) NEVER_NULL;
/* Returns the directory of the cluster's socket, by a path that this worker can reach. */
const char *cluster_socket_dir(struct task *t, const struct admin *a, unsigned major) NEVER_NULL;
/* Returns the admin's options for that socket, while the server has `port`. */
struct pg_options cluster_login(struct task *t, const struct admin *a, const struct cluster *c,
				unsigned port);
/* Lists the bin directories that the clusters use. The task owns the array. */
json_object *cluster_bin_dirs(struct task *t, const struct admin *a) NEVER_NULL;

#endif
