#include "ipc/wire/lease.h"

#include <string.h>
#include <sys/socket.h>

#include "ipc/base/buf.h"
#include "ipc/base/json.h"

bool lease_respond(int client, const char *status, const char *body)
{
	AUTO_BUF struct buf response = { .wipe = true };

	buf_printf(&response,
		   "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
		   "Connection: close\r\n\r\n",
		   status, strlen(body));
	buf_add_str(&response, body);
	return send(client, response.data, response.len, MSG_DONTWAIT | MSG_NOSIGNAL) ==
	       (ssize_t)response.len;
}

void lease_refuse(int client, const char *status, const char *code, const char *message)
{
	AUTO_JSON json_object *body = json_new_object();
	json_object *error = put_object(body, "error");

	put_string(error, "code", code);
	put_string(error, "message", message);
	lease_respond(client, status, json_text(body));
}
