#include "workers/admin/cluster/record.h"

#include <string.h>

#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "workers/admin/core/url.h"

enum {
	RECORD_FORMAT = 1,
	SETTINGS_VERSION = 1, /* of the helper's server settings; 0.6.0 has none */
};

static const char *const phase_names[] = {
	[PHASE_INITIALIZING] = "initializing",
	[PHASE_STOPPED] = "stopped",
	[PHASE_STARTED] = "started",
};

static struct reboot reboot_from_record(const json_object *record)
{
	return (struct reboot){ get_string(record, "bootId"), get_bool(record, "durable"),
				get_bool(get(record, "uncleanReboot"), "pending") };
}

static void reboot_to_record(const struct reboot *reboot, json_object *record)
{
	json_object_object_del(record, "uncleanReboot");
	if (reboot->boot_id) {
		put_string(record, "bootId", reboot->boot_id);
		put_bool(record, "durable", reboot->durable);
	}
	if (reboot->pending)
		put_bool(put_object(record, "uncleanReboot"), "pending", true);
}

const char *cluster_record_name(struct task *t, unsigned major)
{
	return state_cluster_file(t, major, STATE_JSON);
}

const char *cluster_socket_dir(struct task *t, const struct admin *a, unsigned major)
{
	return task_printf(t, "/proc/self/fd/%d/%s/run", a->state.dir, state_cluster_dir(t, major));
}

bool cluster_exists(struct task *t, const struct admin *a, unsigned major)
{
	return state_has(&a->state, cluster_record_name(t, major));
}

/*
 * Takes the admin's login from the record's URL. Only these keys are kept, since libpq also adds
 * what PGSSL* and the like say, which is meant for other servers.
 */
static bool read_identity(struct task *t, struct cluster *c)
{
	static const char *const keys[] = { "host", "port", "user", "dbname", "sslmode" };
	struct pg_options parsed;

	if (!url_parse(t, "adminUrl", c->admin_url, &parsed))
		return false;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (pg_option(&parsed, keys[i]))
			pg_option_set(&c->options, keys[i], pg_option(&parsed, keys[i]));
	c->options.secrets[PG_PASSWORD] = parsed.secrets[PG_PASSWORD];
	return parsed.secrets[PG_PASSWORD] != NULL;
}

bool cluster_read(struct task *t, const struct admin *a, unsigned major, struct cluster *c)
{
	const char *name = cluster_record_name(t, major);

	*c = (struct cluster){ .major = major };
	if (!state_read_json(t, &a->state, name, &c->record))
		return false;
	if (!c->record)
		return true;
	const char *path = task_printf(t, "%s/%s", a->state.path, name);
	const char *url = get_string(c->record, "adminUrl");

	if (get_int(c->record, "formatVersion") > RECORD_FORMAT)
		return fail(t, E_UNSUPPORTED_FORMAT, "%s was written by a newer pgsandbox", path);
	c->needs_adoption = url && !get(c->record, "formatVersion");
	for (enum cluster_phase phase = PHASE_INITIALIZING; phase <= PHASE_STARTED; phase++)
		if (text_equal(get_string(c->record, "phase"), phase_names[phase]))
			c->phase = phase;
	c->port = (unsigned)get_int(c->record, "port");
	c->settings_current = get_int(c->record, "settingsVersion") >= SETTINGS_VERSION;
	c->reboot = reboot_from_record(c->record);
	c->admin_url = task_own_secret(t, secret_from_str(url ? url : ""));
	if (c->needs_adoption)
		c->phase = c->phase == PHASE_STARTED ? PHASE_STARTED : PHASE_STOPPED;
	else if (get_int(c->record, "formatVersion") != RECORD_FORMAT || c->phase == PHASE_NONE)
		return fail(t, E_STATE_UNAVAILABLE,
			    "%s is damaged: it needs a formatVersion and a phase", path);
	if (read_identity(t, c))
		return true;
	task_clear_error(t); /* the fault is in no setting of the user's */
	return fail(t, E_STATE_UNAVAILABLE, "%s is damaged: it needs an adminUrl with a password",
		    path);
}

bool cluster_write(struct task *t, const struct admin *a, struct cluster *c,
		   enum cluster_phase phase, const struct postgres_install *install)
{
	const char *dir = task_printf(t, "%s/%s", a->state.path, state_cluster_dir(t, c->major));
	json_object *record = task_object(t);

	c->phase = phase;
	/* The adminUrl of 0.5.0 must not change: it is the key of the stored passwords. */
	if (c->needs_adoption) {
		put_string(c->record, "phase", phase_names[phase]);
		return state_write_json(t, &a->state, cluster_record_name(t, c->major), c->record);
	}
	pg_option_set(&c->options, "port", task_decimal(t, c->port));
	c->admin_url = task_own_secret(
		t, secret_from_str(url_format(t, &c->options,
					      secret_reveal(c->options.secrets[PG_PASSWORD]))));
	put_int(record, "formatVersion", RECORD_FORMAT);
	put_string(record, "profileName", config_managed_name(t, c->major));
	put_string(record, "postgresVersion", NULL);
	put_string(record, "postgresBinDir", NULL);
	put_all(record, c->record);
	put_int(record, "formatVersion", RECORD_FORMAT); /* an adopted record may hold a null */
	if (install) {
		put_string(record, "postgresVersion", task_decimal(t, install->major));
		put_string(record, "postgresBinDir", install->bin_dir);
	}
	put_string(record, "phase", phase_names[phase]);
	put_string(record, "adminUrl", secret_reveal(c->admin_url));
	put_string(record, "host", pg_option(&c->options, "host"));
	put_int(record, "port", c->port);
	put_string(record, "dataDir", task_printf(t, "%s/data", dir));
	put_string(record, "socketDir", task_printf(t, "%s/run", dir));
	put_string(record, "logFile", task_printf(t, "%s/" STATE_CLUSTER_LOG, dir));
	json_object_object_del(record, "settingsVersion");
	if (c->settings_current && phase == PHASE_STARTED)
		put_int(record, "settingsVersion", SETTINGS_VERSION);
	reboot_to_record(&c->reboot, record);
	const bool unchanged = json_object_equal(record, c->record);

	c->record = record;
	return unchanged ||
	       state_write_json(t, &a->state, cluster_record_name(t, c->major), record);
}

struct pg_options cluster_login(struct task *t, const struct admin *a, const struct cluster *c,
				unsigned port)
{
	struct pg_options login = c->options;

	pg_option_set(&login, "host", cluster_socket_dir(t, a, c->major));
	pg_option_set(&login, "port", task_decimal(t, port));
	return login;
}

size_t cluster_list(const struct admin *a, unsigned majors[static POSTGRES_MAX_MAJOR])
{
	AUTO_TASK struct task t = task_new();
	const json_object *names =
		a->state.dir >= 0 ? state_list(&t, &a->state, ".", ".json") : NULL;
	size_t count = 0;

	for (size_t i = 0; i < json_count(names); i++) {
		const char *name = json_string_at(names, i);
		const unsigned major = config_parse_major(name + strcspn(name, DIGITS));

		if ((major == 0 || (major >= POSTGRES_MIN_MAJOR && major <= POSTGRES_MAX_MAJOR)) &&
		    text_equal(task_printf(&t, "%s.json", name), cluster_record_name(&t, major)))
			majors[count++] = major;
	}
	return count;
}

json_object *cluster_bin_dirs(struct task *t, const struct admin *a)
{
	json_object *dirs = task_array(t);
	unsigned majors[POSTGRES_MAX_MAJOR];

	for (size_t i = 0, count = cluster_list(a, majors); i < count; i++) {
		AUTO_TASK struct task aside = task_new();
		json_object *record = NULL;

		if (state_read_json(&aside, &a->state, cluster_record_name(&aside, majors[i]),
				    &record) &&
		    get_string(record, "postgresBinDir"))
			push_string(dirs, get_string(record, "postgresBinDir"));
	}
	return dirs;
}
