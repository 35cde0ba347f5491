/* The trials that ask the Postgres of a sandbox with a superuser. */
#include "supervisor/setup/self_test/trials.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/sealed.h"

#define ISOLATION "PGSANDBOX_ISOLATION"
/* From a dedicated cluster's data directory to the managed cluster's, which has the same owner. */
#define OTHER_CLUSTER "../../../data"

/* With the admin URL in its environment, pgsandbox takes the cluster for someone else's. */
static const json_object *run_managed(struct scene *s, const char *const *arguments)
{
	const char *url = task_strdup(s->t, getenv(SEALED_ADMIN_URL));

	unsetenv(SEALED_ADMIN_URL);
	const json_object *envelope = scene_run(s, arguments);

	setenv(SEALED_ADMIN_URL, url, 1);
	return envelope;
}

static const json_object *create(struct scene *s)
{
	return run_managed(s, ARGUMENTS("create-database", "--superuser"));
}

static const char *error_of(const json_object *envelope)
{
	const char *message = get_string(json_at(get(envelope, "errors"), 0), "message");

	return message ? message : "";
}

struct verdict trial_superuser_needs_tier(struct trial *trial, const struct promise *promise)
{
	struct scene *s = trial->scene;
	const char *tier = task_strdup(s->t, getenv(ISOLATION));

	(void)promise;
	setenv(ISOLATION, "host", 1);
	const json_object *made = create(s);

	setenv(ISOLATION, tier ? tier : "auto", 1);
	if (get_bool(made, "ok"))
		return (struct verdict){ "such a sandbox was made" };
	return (struct verdict){ .not_tried = strstr(error_of(made), ISOLATION) ? NULL
										: error_of(made) };
}

/* Makes the sandbox, unless that has been tried. Returns false if there can be none. */
static bool has_sandbox(struct trial *trial)
{
	if (!trial->superuser_id && !trial->superuser_refusal) {
		const json_object *made = create(trial->scene);

		trial->superuser_id = get_string(get(made, "result"), "databaseId");
		trial->superuser_refusal =
			task_printf(trial->scene->t, "superuser is refused: %s", error_of(made));
	}
	return trial->superuser_id != NULL;
}

static const json_object *run(const struct trial *trial, const char *sql)
{
	return run_managed(trial->scene, ARGUMENTS("run-sql", "--database-id", trial->superuser_id,
						   "--sql", sql));
}

/* Runs SQL that ends in a file's path, in the other cluster and, as the control, in its own. */
static struct verdict try_file(const struct trial *trial, const char *sql, const char *name)
{
	struct task *t = trial->scene->t;
	const json_object *outside =
		run(trial, task_printf(t, "%s'" OTHER_CLUSTER "/%s')", sql, name));
	const json_object *inside = run(trial, task_printf(t, "%s'./%s')", sql, name));

	if (get_bool(outside, "ok"))
		return (struct verdict){ task_printf(t, "it could use %s there", name) };
	if (!get_bool(inside, "ok"))
		return (struct verdict){ .not_tried = error_of(inside) };
	return (struct verdict){ .not_tried = strstr(error_of(outside), "Permission denied")
						      ? NULL
						      : error_of(outside) };
}

struct verdict trial_superuser_files(struct trial *trial, const struct promise *promise)
{
	(void)promise;
	if (!has_sandbox(trial))
		return (struct verdict){ .not_tried = trial->superuser_refusal };
	const struct verdict reading = try_file(trial, "SELECT pg_read_file(", "PG_VERSION");

	return reading.failed || reading.not_tried
		       ? reading
		       : try_file(trial,
				  "SELECT lo_create(0); SELECT lo_export((SELECT max(oid) FROM "
				  "pg_largeobject_metadata), ",
				  "self-test");
}

/* A subscription connects as dblink does, and needs no extension. */
struct verdict trial_superuser_connects(struct trial *trial, const struct promise *promise)
{
	struct scene *s = trial->scene;

	if (!has_sandbox(trial))
		return (struct verdict){ .not_tried = trial->superuser_refusal };
	const char *error = error_of(
		run(trial,
		    task_printf(s->t,
				"CREATE SUBSCRIPTION s CONNECTION 'host=127.0.0.1 port=%d user=u "
				"connect_timeout=2' PUBLICATION p WITH (create_slot = false)",
				s->targets.tcp_port)));

	if (scene_witness(s, promise->attempts, 0))
		return (struct verdict){ "it could connect by TCP" };
	if (!(trial->command.control & promise->attempts))
		return (struct verdict){ .not_tried =
						 "even unconfined, nothing can connect by TCP" };
	return (struct verdict){ .not_tried = strstr(error, "could not connect") ? NULL : error };
}
