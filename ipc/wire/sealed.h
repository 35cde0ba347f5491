/*
 * Named secrets in a sealed memfd. The supervisor writes them once and never reads them back. Only
 * admin workers, the setup process and a net worker's consent child read the descriptor. An entry
 * that is named like an environment variable holds exactly that variable's value.
 */
#ifndef IPC_WIRE_SEALED_H
#define IPC_WIRE_SEALED_H

#include "ipc/base/secret.h"

#define SEALED_ADMIN_URL "PGSANDBOX_ADMIN_DATABASE_URL"
#define SEALED_ADMIN_URL_FLAG "--admin-url"
#define SEALED_ADMIN_URL_FILE "PGSANDBOX_ADMIN_DATABASE_URL_FILE" /* a path, never sealed */
#define SEALED_ADMIN_URL_FILE_TEXT "admin URL file text"
#define SEALED_ADMIN_URL_FILE_ERROR "admin URL file error"
#define SEALED_PASSWORD "PGPASSWORD"
#define SEALED_TOKEN "PGSANDBOX_AUTH_TOKEN"
#define SEALED_OTHER_TOKEN "MCP_AUTH_TOKEN"
#define SEALED_CLIENT_TOKEN "PGSANDBOX_TOKEN" /* all that a net worker itself reads */
#define SEALED_SOURCE_PREFIX "PGSANDBOX_SOURCE_"
#define SEALED_CONFIG_TEXT "config text"
#define SEALED_CONFIG_ERROR "config error" /* why the file could not be read */

/* Creates the memfd. Every function here dies on failure, as secrets have no other safe place. */
int sealed_new(void);
/* Appends a secret. The bytes go straight to the kernel, so that this process makes no copy. */
void sealed_add(int sealed, const char *name, size_t name_len, const void *value, size_t len);
void sealed_close_for_writing(int sealed);

/* Returns the last value added under `name`, or NULL. The caller frees it. */
struct secret *sealed_get(int sealed, const char *name);

#endif
