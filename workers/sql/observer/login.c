/*
 * The start of a connection. We ask the client for its password in the clear, which every driver
 * supports, and have libpq log in with it. So TLS and authentication work as for any other worker.
 */
#include <ctype.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/socket.h>

#include "ipc/base/address.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "workers/sql/observer/exchange.h"
#include "workers/sql/observer/tls.h"

#define CONNECTION_FAILURE "08006"
#define FEATURE_NOT_SUPPORTED "0A000"
#define INVALID_PASSWORD "28P01"
#define PROTOCOL_VIOLATION "08P01"

enum {
	VERSION_3_0 = 3 << 16,
	CANCEL_REQUEST = 1234 << 16 | 5678,
	SSL_REQUEST = 1234 << 16 | 5679,
	GSSENC_REQUEST = 1234 << 16 | 5680,
	AUTH_OK = 0,
	AUTH_CLEARTEXT = 3,
};

/* What the client's StartupMessage asks for. The task owns it. */
struct startup {
	struct pg_options options;
	const char *encoding;	 /* or NULL */
	json_object *extensions; /* of the protocol; we have none */
};

static bool refuse(struct connection *c, const char *sqlstate, const char *text)
{
	wire_put_fatal(&c->client.out, sqlstate, text);
	return false;
}

static bool receive(struct connection *c, struct message *m)
{
	while (!peer_take(&c->client, m)) {
		if (c->client.ended || c->client.in.len - c->client.taken > WIRE_MAX_UNTYPED)
			return false;
		peers_wait(&c->client, NULL);
	}
	return true;
}

static void cancel(const struct observer *o, struct message m)
{
	const uint32_t pid = wire_read_int(&m, 4), key = wire_read_int(&m, 4);
	char error[256];

	for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
		const struct connection *c = o->connections[i];

		if (!c || !c->conn || (uint32_t)PQbackendPID(c->conn) != pid ||
		    c->cancel_key != key)
			continue;
		PGcancel *request = PQgetCancel(c->conn);

		PQcancel(request, error, sizeof(error));
		PQfreeCancel(request);
	}
}

/* Appends one word of libpq's `options`. */
static void add_escaped(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\\' || isspace((unsigned char)*text))
			buf_add_char(out, '\\');
		buf_add_char(out, *text);
	}
}

/* libpq has keywords for only a few settings, so the others become part of `options`. */
static bool read_startup(struct task *t, struct message m, struct startup *s)
{
	static const char *const keywords[] = { "user", "application_name", "replication", NULL };
	const char *ours = pg_option(&s->options, "options"), *theirs = "", *database = "";
	AUTO_BUF struct buf settings = { 0 };

	pg_option_set(&s->options, "user", NULL);
	for (const char *key; (key = task_strdup(t, wire_read_string(&m)))[0];) {
		const char *value = task_strdup(t, wire_read_string(&m));

		if (text_in(key, keywords)) {
			pg_option_set(&s->options, key, value);
		} else if (text_equal(key, "database")) {
			database = value;
		} else if (text_equal(key, "options")) {
			theirs = value;
		} else if (text_equal(key, "client_encoding")) {
			s->encoding = value;
		} else if (text_starts(key, "_pq_.")) {
			push_string(s->extensions, key);
		} else {
			buf_add_str(&settings, " -c ");
			add_escaped(&settings, task_printf(t, "%s=%s", key, value));
		}
	}
	pg_option_set(&s->options, "dbname",
		      database[0] ? database : pg_option(&s->options, "user"));
	pg_option_set(
		&s->options, "options",
		text_trim(task_printf(t, "%s %s%s", ours ? ours : "", theirs, buf_str(&settings))));
	return !m.malformed && pg_option(&s->options, "user");
}

static void put_version(struct buf *out, const json_object *extensions)
{
	const size_t start = wire_begin(out, 'v');

	wire_add_int(out, VERSION_3_0, 4);
	wire_add_int(out, (uint32_t)json_count(extensions), 4);
	for (size_t i = 0; i < json_count(extensions); i++)
		wire_add_string(out, json_string_at(extensions, i));
	wire_end(out, start);
}

static void put_authentication(struct buf *out, uint32_t code)
{
	const size_t start = wire_begin(out, 'R');

	wire_add_int(out, code, 4);
	wire_end(out, start);
}

static PGconn *connect_to_server(struct task *t, const struct pg_options *options)
{
	turn_give();
	PGconn *conn = pg_connect(t, options);

	turn_take();
	return conn;
}

/* A client that merely prefers TLS may still verify certificates, so we offer no more than this. */
static bool server_has_tls(struct observer *o)
{
	if (!o->knows_tls) {
		AUTO_TASK struct task t = task_new();
		PGconn *conn = connect_to_server(&t, &o->options);

		o->knows_tls = conn != NULL;
		o->has_tls = conn && PQsslStruct(conn, "OpenSSL");
		PQfinish(conn);
	}
	return o->has_tls;
}

/* The answer is not buffered, since the next bytes to arrive are the TLS library's to read. */
static bool answer_encryption(struct connection *c, uint32_t request)
{
	struct peer *client = &c->client;

	if (client->tls || client->in.len > client->taken)
		return false;
	if (request == SSL_REQUEST && server_has_tls(c->observer))
		client->tls = tls_accept(client->fd);
	return send(client->fd, client->tls ? "S" : "N", 1, MSG_NOSIGNAL) == 1;
}

/* Reads up to the client's password, and returns that. The task owns it. */
static const struct secret *greet(struct task *t, struct connection *c, struct startup *s)
{
	uint32_t version = 0;
	struct message m;

	for (int requests = 0;; requests++) {
		if (requests > 2 || !receive(c, &m))
			return NULL;
		version = wire_read_int(&m, 4);
		if (version != SSL_REQUEST && version != GSSENC_REQUEST)
			break;
		if (!answer_encryption(c, version))
			return NULL;
	}
	if (version == CANCEL_REQUEST) {
		cancel(c->observer, m);
		return NULL;
	}
	if (version >> 16 != VERSION_3_0 >> 16) {
		refuse(c, FEATURE_NOT_SUPPORTED, "unsupported frontend protocol");
		return NULL;
	}
	if (!read_startup(t, m, s)) {
		refuse(c, PROTOCOL_VIOLATION, "invalid startup packet");
		return NULL;
	}
	if (version != VERSION_3_0 || json_count(s->extensions) > 0)
		put_version(&c->client.out, s->extensions);
	put_authentication(&c->client.out, AUTH_CLEARTEXT);
	c->client.typed = true;
	return receive(c, &m) && m.type == 'p'
		       ? task_own_secret(t, secret_from_str(wire_read_string(&m)))
		       : NULL;
}

/*
 * A container reaches us at another address of this machine than loopback. We go to the server at
 * that same address, so that nobody gets through us to a server that does not listen there.
 */
static bool follow_address(struct task *t, const struct connection *c, struct pg_options *options)
{
	struct sockaddr_in own;
	socklen_t len = sizeof(own);
	struct address address;

	if (getsockname(c->client.fd, (struct sockaddr *)&own, &len) != 0 ||
	    !address_from_socket(&own, len, &address))
		return false;
	if (!address_is_loopback(&address))
		pg_option_set(options, "hostaddr",
			      task_printf(t, "%u.%u.%u.%u", address.bytes[0], address.bytes[1],
					  address.bytes[2], address.bytes[3]));
	return true;
}

static bool is_copys_login(const struct pg_options *ours, const struct pg_options *theirs)
{
	const struct secret *known = ours->secrets[PG_PASSWORD],
			    *given = theirs->secrets[PG_PASSWORD];

	return text_equal(pg_option(ours, "user"), pg_option(theirs, "user")) &&
	       secret_len(known) == secret_len(given) &&
	       CRYPTO_memcmp(secret_reveal(known), secret_reveal(given), secret_len(known)) == 0;
}

/* pg_connect() asks for UTF-8, whereas a client that names no encoding gets the database's. */
static bool set_encoding(struct task *t, PGconn *conn, const char *wanted)
{
	wanted = wanted ? wanted : PQparameterStatus(conn, "server_encoding");
	return !wanted || text_equal(wanted, "UTF8") ||
	       pg_command(t, conn, "SET client_encoding = %s", pg_literal(t, conn, wanted));
}

/* A server that trusts this process must not let in whoever finds our port. */
static PGconn *connect_by_password(struct task *t, const struct pg_options *options)
{
	PGconn *conn = connect_to_server(t, options);

	if (!conn || PQconnectionUsedPassword(conn))
		return conn;
	PQfinish(conn);
	return NULL;
}

/*
 * Any login but the copy's is first tried without the client's settings, with which a superuser's
 * session would load a library as it starts. Returns NULL with no error if no password was checked.
 */
static PGconn *connect_as_other(struct task *t, const struct observer *o,
				const struct pg_options *options)
{
	struct pg_options bare = *options;

	pg_option_set(&bare, "options", pg_option(&o->options, "options"));
	PGconn *trial = connect_by_password(t, &bare);

	if (!trial)
		return NULL;
	PQfinish(trial);
	return connect_by_password(t, options);
}

static bool log_in(struct task *t, struct connection *c, const struct startup *s)
{
	c->conn = is_copys_login(&c->observer->options, &s->options)
			  ? connect_to_server(t, &s->options)
			  : connect_as_other(t, c->observer, &s->options);
	if (!c->conn && t->error.code == E_NONE)
		return refuse(c, INVALID_PASSWORD, "password authentication failed");
	if (c->conn && set_encoding(t, c->conn, s->encoding))
		return true;
	const char *from_server = strstr(t->error.message, ":  "), *sqlstate = t->error.sqlstate;

	return refuse(c, text_blank(sqlstate) ? CONNECTION_FAILURE : sqlstate,
		      from_server ? from_server + strlen(":  ") : t->error.message);
}

/* Tells the client what the server told libpq. */
static void put_welcome(struct connection *c)
{
	/* clang-format off */
	static const char *const reported[] = {
		"application_name", "client_encoding", "DateStyle", "default_transaction_read_only",
		"in_hot_standby", "integer_datetimes", "IntervalStyle", "is_superuser",
		"scram_iterations", "search_path", "server_encoding", "server_version",
		"session_authorization", "standard_conforming_strings", "TimeZone",
	};
	/* clang-format on */
	struct buf *out = &c->client.out;

	put_authentication(out, AUTH_OK);
	for (size_t i = 0; i < COUNT_OF(reported); i++) {
		const char *value = PQparameterStatus(c->conn, reported[i]);

		if (!value)
			continue;
		const size_t start = wire_begin(out, 'S');

		wire_add_string(out, reported[i]);
		wire_add_string(out, value);
		wire_end(out, start);
	}
	const size_t start = wire_begin(out, 'K');

	wire_add_int(out, (uint32_t)PQbackendPID(c->conn), 4);
	wire_add_int(out, c->cancel_key, 4);
	wire_end(out, start);
	exchange_ready(c);
}

bool login_serve(struct connection *c)
{
	AUTO_TASK struct task t = task_new();
	const struct observer *o = c->observer;
	struct startup s = { o->options, .extensions = task_array(&t) };

	random_bytes(&c->cancel_key, sizeof(c->cancel_key));
	if (!(s.options.secrets[PG_PASSWORD] = greet(&t, c, &s)) ||
	    !follow_address(&t, c, &s.options) || !log_in(&t, c, &s))
		return false;
	c->server =
		(struct peer){ PQsocket(c->conn), PQsslStruct(c->conn, "OpenSSL"), .typed = true };
	c->standard_strings = pg_standard_strings(c->conn);
	c->is_to_copy = text_equal(PQdb(c->conn), pg_option(&o->options, "dbname")) &&
			!pg_option(&s.options, "replication");
	if (c->is_to_copy)
		put_bool(o->t->result, "enteredCopy", true);
	put_welcome(c);
	return true;
}
