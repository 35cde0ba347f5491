/* The net worker reads the telemetry settings, loads libcurl, enters its policy, and serves. */
#include "workers/net/main.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/args/net.h"
#include "ipc/base/home.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/path.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/frame.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/policy.h"
#include "workers/net/http.h"
#include "workers/net/libcurl.h"
#include "workers/net/remote.h"

#ifndef PGSANDBOX_DEFAULT_RELEASE_URL
#define PGSANDBOX_DEFAULT_RELEASE_URL ""
#endif

/* Sets *url to the release URL with `name` added to its path, before any query. */
static bool release_url(struct task *t, const char *name, const char **url)
{
	const char *setting = getenv("PGSANDBOX_RELEASE_URL");
	const char *base = text_trim(
		task_strdup(t, text_blank(setting) ? PGSANDBOX_DEFAULT_RELEASE_URL : setting));
	const size_t len = strcspn(base, "?#");

	if (!base[0])
		return fail(t, E_UPGRADE_UNAVAILABLE,
			    "PGSANDBOX_RELEASE_URL is not set, and this build has no default") ||
		       with_hint(t, "Set it to the https:// directory that holds a release's "
				    "SHA256SUMS, or install again the way that you first did.");
	if (strncasecmp(base, "https://", strlen("https://")) != 0)
		return fail(t, E_UPGRADE_UNAVAILABLE, "the release URL is not an https:// URL") ||
		       with_hint(t,
				 "Correct PGSANDBOX_RELEASE_URL. Without TLS, whoever can change "
				 "the download can change its checksum too.");
	*url = task_printf(t, "%.*s%s%s%s", (int)len, base, base[len - 1] == '/' ? "" : "/", name,
			   base + len);
	return true;
}

/*
 * Downloads a file for `pgsandbox upgrade`, from the release directory and nowhere else, into the
 * request's pipe, whose reader limits the size. Stops if `peer` closes.
 */
static bool fetch_release_file(struct task *t, const struct frame *request, int peer)
{
	const struct fetch_args *args = params_decode(t, &fetch_params, request->body);
	struct http_request get = { .timeout_ms = FETCH_TIMEOUT_MS, .stop_fd = peer };

	if (!args || request->fds.count != 1 || args->name[0] == '.' ||
	    args->name[strspn(args->name, RELEASE_NAME_CHARACTERS)])
		return fail(t, E_INVALID_ARGUMENTS, "a download needs a file's name and a pipe");
	if (!release_url(t, args->name, &get.url))
		return false;
	get.sink = request->fds.fd[0];
	if (http_perform(t, &get))
		return true;
	task_add_context(t, "cannot download %s", args->name);
	return false;
}

/* The child's exit status is this plus the count, so that no failure looks like consent. */
enum {
	STATUS_BASE = 64,
	MAX_COUNT = 128,
};

/* Whether telemetry.enabled is true or absent. Anything unclear counts as an opt-out. */
static bool allows_telemetry(const json_object *root)
{
	json_object *telemetry = get(root, "telemetry"), *enabled = get(telemetry, "enabled");
	bool value = false;

	if (!json_object_is_type(telemetry, json_type_object))
		return !telemetry;
	if (!enabled)
		return json_object_object_length(telemetry) == 0;
	return text_to_bool(json_object_get_string(enabled), &value) && value;
}

static size_t read_config(int sealed)
{
	AUTO_SECRET struct secret *bytes = sealed_get(sealed, SEALED_CONFIG_TEXT);
	AUTO_BUF struct buf text = { .wipe = true };
	AUTO_JSON json_object *root = NULL;
	size_t line = 0;

	if (!bytes)
		return 0;
	buf_add(&text, secret_reveal(bytes), secret_len(bytes));
	if (!utf8_decode_file(&text, &line) ||
	    !json_parse(buf_str(&text), text.len, JSON_RELAXED, &root, NULL) ||
	    !allows_telemetry(root))
		return 0;
	return json_count(get(root, "profiles"));
}

static int child_main(int sealed)
{
	AUTO_TASK struct task t = task_new();

	descriptors_keep_only(&sealed, 1);
	if (!policy_enter(&t, ROLE_NET, NULL) || !policy_tighten(&t, ROLE_NET, "consent"))
		return 1;
	const size_t count = read_config(sealed);

	return count > MAX_COUNT ? 1 : STATUS_BASE + (int)count;
}

/*
 * Returns the number of profiles, or 0 if the configuration file opts out or cannot be read. A
 * confined child reads the file, so that its admin URLs never enter the process that uses the
 * network. It forks, so call it before entering the policy.
 */
static unsigned consent_count_profiles(int sealed)
{
	int status = 0;

	if (text_blank(getenv("PGSANDBOX_CONFIG")))
		return 1;
	const pid_t child = fork();

	if (child == 0)
		_exit(child_main(sealed));
	if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
	    WEXITSTATUS(status) < STATUS_BASE)
		return 0;
	return (unsigned)WEXITSTATUS(status) - STATUS_BASE;
}

static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/* Returns the stored id, or NULL if the file holds anything but a UUID, which must not be sent. */
static const char *read_id(struct task *t, const char *path)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char text[2 * sizeof(shape)] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return NULL;
	const char *id = text_trim(text);

	for (size_t i = 0; i < sizeof(shape); i++)
		if (shape[i] == 'x' ? text_hex_digit(id[i]) < 0 : id[i] != shape[i])
			return NULL;
	return task_strdup(t, id);
}

/*
 * Stores the id, unless another process has just stored one. That needs link(), which fails if the
 * name exists; file_replace() would overwrite an id that is already in use.
 */
static void store_id(struct task *t, const char *path, const char *id)
{
	char *draft = task_printf(t, "%s.XXXXXX", path);

	if (!home_make_dirs(AT_FDCWD, path_parent(t, path), 0700))
		return;
	AUTO_FD int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return;
	/* Only a file that holds no id is replaced. */
	if (dprintf(fd, "%s\n", id) < 0 || fsync(fd) != 0 || link(draft, path) == 0 ||
	    read_id(t, path) || rename(draft, path) != 0)
		unlink(draft);
}

/*
 * Returns the telemetry id, a random UUID that tells one installation's events from another's: the
 * stored one, or else a new one, which is stored if possible. The task owns it.
 */
static const char *identity_load(struct task *t)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = home_user_dir(t);

	if (!config || config[0] != '/')
		config = home && home[0] == '/' ? path_join(t, home, ".config") : NULL;
	if (!config)
		return random_uuid(t);
	const char *path = path_join(t, config, "pgsandbox/telemetry-id"), *id = read_id(t, path);

	if (!id) {
		store_id(t, path, random_uuid(t));
		id = read_id(t, path);
	}
	return id ? id : random_uuid(t);
}

struct reporter {
	const char *id; /* NULL where telemetry is off */
	unsigned profile_count;
};

/*
 * Sends one event, in PostHog's format, and returns whether the server accepted it. An event with a
 * name or a property that ipc/args/net.h does not list is dropped whole.
 */
static bool report_event(struct task *t, const struct reporter *reporter, json_object *request)
{
	enum event event = EVENT_COUNT;
	json_object *properties = event_decode(t, request, &event), *body = task_object(t);
	struct utsname system;

	if (!properties || !reporter->id || uname(&system) != 0)
		return false;
	if (event == EVENT_SERVER_STARTED)
		put_int(properties, "profileCount", reporter->profile_count);
	put_string(properties, "app", "pgsandbox");
	put_string(properties, "version", PGSANDBOX_VERSION);
	put_string(properties, "os", "linux");
	put_string(properties, "arch", system.machine);
	put_bool(properties, "$process_person_profile", false);

	put_string(body, "api_key", getenv("PGSANDBOX_TELEMETRY_KEY"));
	put_string(body, "event", event_kinds[event].name);
	put_string(body, "distinct_id", reporter->id);
	put(body, "properties", json_object_get(properties));
	return http_perform(t, &(struct http_request){ .url = getenv("PGSANDBOX_TELEMETRY_URL"),
						       .json = json_text(body),
						       .timeout_ms = TELEMETRY_TIMEOUT_MS,
						       .sink = -1,
						       .stop_fd = -1 });
}

/*
 * Turns into a daemon, so that sending the last events delays nobody: the supervisor waits for its
 * children, and its caller waits for stdout and stderr to close.
 */
static void detach(void)
{
	AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (null < 0 || dup2(null, fd) < 0)
			_exit(1);
	if (setsid() < 0 || fork() != 0)
		_exit(0);
}

static bool has_gone(int peer)
{
	return poll(&(struct pollfd){ .fd = peer, .events = POLLRDHUP }, 1, 0) > 0;
}

static void serve(int peer, enum role from, const struct reporter *reporter)
{
	AUTO_FRAME struct frame request = { 0 };
	int64_t deadline_ms = NO_DEADLINE;

	while (now_ms() < deadline_ms && frame_receive(peer, &request) &&
	       request.verb != VERB_POST && policy_accepts(ROLE_NET, from, request.verb)) {
		AUTO_TASK struct task t = task_new();

		if (deadline_ms == NO_DEADLINE && has_gone(peer))
			deadline_ms = now_ms() + TELEMETRY_LINGER_MS;
		if (request.verb == VERB_REPORT_EVENT) {
			/* There is no reply, so nothing that the server says reaches the front. */
			report_event(&t, reporter, request.body);
			continue;
		}
		fetch_release_file(&t, &request, peer);
		fd_list_close(&request.fds);
		frame_reply(peer, &t, NULL);
	}
}

int net_main(int peer, enum role from, int sealed)
{
	AUTO_TASK struct task scope = task_new();
	struct reporter reporter = { 0 };

	if (launch_limits.is_client) {
		remote_serve(peer, from, sealed);
		return 0;
	}
	if (!telemetry_why_off()) {
		detach();
		reporter.profile_count = consent_count_profiles(sealed);
	}
	close_at(&sealed);
	if (reporter.profile_count > 0)
		reporter.id = identity_load(&scope);
	else if (!policy_accepts(ROLE_NET, from, VERB_FETCH))
		return 0;
	if (libcurl_start_confined(&scope, E_DOWNLOAD_FAILED))
		serve(peer, from, &reporter);
	else
		frame_reply(peer, &scope, NULL);
	return 0;
}
