/* Reading and writing the messages of Postgres's wire protocol, version 3. Does no I/O. */
#ifndef WORKERS_SQL_OBSERVER_WIRE_H
#define WORKERS_SQL_OBSERVER_WIRE_H

#include "ipc/base/buf.h"

#define WIRE_MAX_MESSAGE MIB(256)

enum {
	WIRE_UNTYPED = 0, /* the type of a connection's first messages, which have no such byte */
	WIRE_MAX_UNTYPED = 10000,
};

/* A view of one message's body. Reading moves `at`; reading too far sets `malformed`. */
struct message {
	char type;
	const char *at, *end;
	bool malformed;
};

enum wire_parse {
	WIRE_PART, /* more bytes are needed */
	WIRE_WHOLE,
	WIRE_INVALID, /* the length is impossible, or beyond our limit */
};

/* Finds the message at the start of `data`. The next one starts at message->end. */
enum wire_parse wire_parse(const char *data, size_t len, bool typed, struct message *message);

/* These give 0 or "" once the message is malformed. */
uint32_t wire_read_int(struct message *m, size_t bytes);
const char *wire_read_string(struct message *m) NEVER_NULL;
/* Reads one value of a DataRow. Returns NULL for SQL's NULL. The caller frees it. */
char *wire_read_value(struct message *m);
/* Returns a field of an ErrorResponse or a NoticeResponse, or NULL. */
const char *wire_field(struct message m, char code);

/* Starts a message, and returns what wire_end() needs to fill in its length. */
size_t wire_begin(struct buf *out, char type);
void wire_end(struct buf *out, size_t start);
void wire_add_int(struct buf *out, uint32_t value, size_t bytes);
void wire_add_string(struct buf *out, const char *text);

/* Each of these appends a whole message. */
void wire_put(struct buf *out, struct message m);
void wire_put_empty(struct buf *out, char type);
void wire_put_query(struct buf *out, const char *sql);
void wire_put_parse(struct buf *out, const char *statement, const char *sql);
/* The parameters and the results are text. A value may be NULL. */
void wire_put_bind(struct buf *out, const char *portal, const char *statement,
		   const char *const *values, size_t count);
void wire_put_execute(struct buf *out, const char *portal);
/* A Describe ('D') or a Close ('C'), of a statement ('S') or a portal ('P'). */
void wire_put_about(struct buf *out, char type, char kind, const char *name);
void wire_put_fatal(struct buf *out, const char *sqlstate, const char *text);
/* Copies an error or a notice, with its position moved on by `shift` characters. */
void wire_put_shifted(struct buf *out, struct message m, size_t shift);

#endif
