/*
 * A lease is a copy of a command's database, which the command takes over HTTP. The lease worker
 * parses the request, and hands the client's socket to an admin worker, which answers on it.
 */
#ifndef IPC_WIRE_LEASE_H
#define IPC_WIRE_LEASE_H

#include "ipc/base/base.h"

#define LEASE_VARIABLE "PGSANDBOX_LEASE_URL"

enum {
	LEASE_TOKEN_LEN = 32, /* hexadecimal digits */
	MAX_LEASES = 64,      /* that one command may have at once */
};

/* VERB_TAKE_LEASE or VERB_RETURN_LEASE, with the client's socket attached. */
struct lease_request {
	uint32_t verb;
	uint32_t id; /* of the lease to return */
	char token[LEASE_TOKEN_LEN];
};

/*
 * Sends a whole response, such as "404 Not Found" with a JSON body, without waiting. Returns false
 * if the client cannot take it.
 */
bool lease_respond(int client, const char *status, const char *body);
/* Sends the body {"error": {"code", "message"}}. */
void lease_refuse(int client, const char *status, const char *code, const char *message);

#endif
