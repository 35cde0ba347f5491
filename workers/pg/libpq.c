/*
 * libpq and the 20 libraries behind it take longer to load than the rest of our start-up. So libpq
 * is not linked: each function that the workers use is defined here, and calls the real one through
 * a pointer. A function that is missing from the list fails the link, and a wrong type conflicts
 * with libpq's own prototype.
 */
#include <dlfcn.h>
#include <libpq-fe.h>

#include "ipc/base/library.h"
#include "workers/pg/libpq.h"

/* X(result, name, parameters, arguments), or V without a result. */
/* clang-format off */
#define FUNCTIONS(X, V) \
	X(int, PQbackendPID, (const PGconn *c), (c)) \
	X(int, PQbinaryTuples, (const PGresult *r), (r)) \
	X(int, PQcancel, (PGcancel *cancel, char *error, int size), (cancel, error, size)) \
	V(PQclear, (PGresult *r), (r)) \
	X(char *, PQcmdStatus, (PGresult *r), (r)) \
	X(char *, PQcmdTuples, (PGresult *r), (r)) \
	X(PQconninfoOption *, PQconndefaults, (void), ()) \
	X(int, PQconnectionNeedsPassword, (const PGconn *c), (c)) \
	X(int, PQconnectionUsedPassword, (const PGconn *c), (c)) \
	X(PostgresPollingStatusType, PQconnectPoll, (PGconn *c), (c)) \
	X(PGconn *, PQconnectStartParams, (const char *const *keys, const char *const *values, \
	  int expand), (keys, values, expand)) \
	V(PQconninfoFree, (PQconninfoOption *options), (options)) \
	X(PQconninfoOption *, PQconninfoParse, (const char *text, char **error), (text, error)) \
	X(int, PQconsumeInput, (PGconn *c), (c)) \
	X(char *, PQdb, (const PGconn *c), (c)) \
	X(PGresult *, PQdescribePrepared, (PGconn *c, const char *name), (c, name)) \
	X(int, PQenterPipelineMode, (PGconn *c), (c)) \
	X(char *, PQerrorMessage, (const PGconn *c), (c)) \
	X(char *, PQescapeIdentifier, (PGconn *c, const char *text, size_t len), (c, text, len)) \
	X(char *, PQescapeLiteral, (PGconn *c, const char *text, size_t len), (c, text, len)) \
	X(int, PQsetnonblocking, (PGconn *c, int on), (c, on)) \
	X(int, PQisnonblocking, (const PGconn *c), (c)) \
	X(PGresult *, PQexec, (PGconn *c, const char *sql), (c, sql)) \
	X(PGresult *, PQexecParams, (PGconn *c, const char *sql, int n, const Oid *types, \
	  const char *const *values, const int *lengths, const int *formats, int format), (c, \
	  sql, n, types, values, lengths, formats, format)) \
	X(PGresult *, PQexecPrepared, (PGconn *c, const char *name, int n, \
	  const char *const *values, const int *lengths, const int *formats, int format), (c, \
	  name, n, values, lengths, formats, format)) \
	X(int, PQexitPipelineMode, (PGconn *c), (c)) \
	V(PQfinish, (PGconn *c), (c)) \
	X(char *, PQfname, (const PGresult *r, int col), (r, col)) \
	X(int, PQfnumber, (const PGresult *r, const char *name), (r, name)) \
	V(PQfreeCancel, (PGcancel *cancel), (cancel)) \
	V(PQfreemem, (void *ptr), (ptr)) \
	X(Oid, PQftype, (const PGresult *r, int col), (r, col)) \
	X(PGcancel *, PQgetCancel, (PGconn *c), (c)) \
	X(int, PQgetCopyData, (PGconn *c, char **buffer, int async), (c, buffer, async)) \
	X(int, PQgetisnull, (const PGresult *r, int row, int col), (r, row, col)) \
	X(int, PQgetlength, (const PGresult *r, int row, int col), (r, row, col)) \
	X(PGresult *, PQgetResult, (PGconn *c), (c)) \
	X(char *, PQgetvalue, (const PGresult *r, int row, int col), (r, row, col)) \
	X(char *, PQhost, (const PGconn *c), (c)) \
	X(char *, PQhostaddr, (const PGconn *c), (c)) \
	X(int, PQlibVersion, (void), ()) \
	X(int, PQisBusy, (PGconn *c), (c)) \
	X(PGresult *, PQmakeEmptyPGresult, (PGconn *c, ExecStatusType status), (c, status)) \
	X(int, PQnfields, (const PGresult *r), (r)) \
	X(PGnotify *, PQnotifies, (PGconn *c), (c)) \
	X(int, PQnparams, (const PGresult *r), (r)) \
	X(int, PQntuples, (const PGresult *r), (r)) \
	X(const char *, PQparameterStatus, (const PGconn *c, const char *name), (c, name)) \
	X(Oid, PQparamtype, (const PGresult *r, int n), (r, n)) \
	X(char *, PQpass, (const PGconn *c), (c)) \
	X(int, PQpipelineSync, (PGconn *c), (c)) \
	X(char *, PQport, (const PGconn *c), (c)) \
	X(PGresult *, PQprepare, (PGconn *c, const char *name, const char *sql, int n, \
	  const Oid *types), (c, name, sql, n, types)) \
	X(int, PQputCopyData, (PGconn *c, const char *buffer, int len), (c, buffer, len)) \
	X(int, PQputCopyEnd, (PGconn *c, const char *error), (c, error)) \
	V(PQreset, (PGconn *c), (c)) \
	X(char *, PQresultErrorField, (const PGresult *r, int code), (r, code)) \
	X(char *, PQresultErrorMessage, (const PGresult *r), (r)) \
	X(ExecStatusType, PQresultStatus, (const PGresult *r), (r)) \
	X(int, PQsendQuery, (PGconn *c, const char *sql), (c, sql)) \
	X(int, PQsendQueryParams, (PGconn *c, const char *sql, int n, const Oid *types, \
	  const char *const *values, const int *lengths, const int *formats, int format), (c, \
	  sql, n, types, values, lengths, formats, format)) \
	X(int, PQserverVersion, (const PGconn *c), (c)) \
	X(PGVerbosity, PQsetErrorVerbosity, (PGconn *c, PGVerbosity verbosity), (c, verbosity)) \
	X(PQnoticeReceiver, PQsetNoticeReceiver, (PGconn *c, PQnoticeReceiver proc, void *arg), \
	  (c, proc, arg)) \
	X(int, PQsetSingleRowMode, (PGconn *c), (c)) \
	X(int, PQsocket, (const PGconn *c), (c)) \
	X(int, PQsslInUse, (PGconn *c), (c)) \
	X(void *, PQsslStruct, (PGconn *c, const char *name), (c, name)) \
	X(ConnStatusType, PQstatus, (const PGconn *c), (c)) \
	X(PGTransactionStatusType, PQtransactionStatus, (const PGconn *c), (c)) \
	X(unsigned char *, PQunescapeBytea, (const unsigned char *text, size_t *len), (text, len)) \
	X(char *, PQuser, (const PGconn *c), (c))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarators and argument lists */
#define MEMBER(result, name, parameters, arguments) result(*name) parameters;
#define VOID_MEMBER(name, parameters, arguments) void(*name) parameters;

static struct {
	FUNCTIONS(MEMBER, VOID_MEMBER)
} libpq;

#define FORWARD(result, name, parameters, arguments) \
	result name parameters \
	{ \
		return libpq.name arguments; \
	}
#define VOID_FORWARD(name, parameters, arguments) \
	void name parameters \
	{ \
		libpq.name arguments; \
	}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
FUNCTIONS(FORWARD, VOID_FORWARD)
/* NOLINTEND(bugprone-macro-parentheses) */

#define VOID_FIND(name, ...) found = found && library_find(library, #name, &libpq.name);
#define FIND(result, ...) VOID_FIND(__VA_ARGS__)

void libpq_load(void)
{
	void *library = dlopen("libpq.so.5", RTLD_NOW);
	bool found = library != NULL;

	FUNCTIONS(FIND, VOID_FIND)
	if (!found)
		die("cannot load libpq 14 or later (on Debian, the package libpq5): %s", dlerror());
}
