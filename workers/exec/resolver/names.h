/*
 * What host names mean to a command. A name that is allowed is looked up. Any other is never sent
 * to a name server, since the name itself could carry data. It gets a stand-in address instead, so
 * that the refusal of a connection to it can name the host and the port.
 */
#ifndef WORKERS_EXEC_RESOLVER_NAMES_H
#define WORKERS_EXEC_RESOLVER_NAMES_H

#include "workers/exec/resolver/destinations.h"
#include "workers/exec/resolver/dns.h"

struct names;

/* The result borrows `allowed`, and lasts as long as the process. */
struct names *names_new(const struct destinations *allowed) NEVER_NULL;
/* Appends the reply to a question. */
void names_answer(struct names *names, const struct dns_question *question, struct buf *reply);
/*
 * Returns the named destination that has this address and port, or NULL. Sets *name to the name by
 * which the command knows the address, or to NULL.
 */
const struct destination *names_check(struct names *names, const struct address *address,
				      const char **name);

#endif
