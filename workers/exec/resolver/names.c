#include "workers/exec/resolver/names.h"

#include <netdb.h>
#include <resolv.h>
#include <string.h>
#include <sys/utsname.h>

#include "ipc/base/text.h"

enum {
	STAND_IN_NET = 240, /* 240.0.0.0/4 is reserved, so no host has such an address */
	MAX_STAND_INS = 4096,
	MAX_KNOWN = 4096, /* addresses of allowed names; past that, the oldest are forgotten */
};

struct known {
	const char *name; /* a destination's */
	struct address address;
};

struct names {
	const struct destinations *allowed;
	bool *looked_up; /* for each destination */
	struct known known[MAX_KNOWN];
	size_t known_count;
	char *stand_ins[MAX_STAND_INS]; /* the index is the end of the address */
	size_t stand_in_count;
};

struct names *names_new(const struct destinations *allowed)
{
	struct names *names = xcalloc(1, sizeof(*names));

	names->allowed = allowed;
	names->looked_up = xcalloc(allowed->count + 1, sizeof(bool));
	return names;
}

static const struct destination *find_allowed(const struct names *names, const char *name)
{
	for (size_t i = 0; i < names->allowed->count; i++)
		if (names->allowed->items[i].name &&
		    strcasecmp(names->allowed->items[i].name, name) == 0)
			return &names->allowed->items[i];
	return NULL;
}

/* Returns a name that has the address, whatever its port. With `wanted`, only that name counts. */
static const char *find_known(const struct names *names, struct address address, const char *wanted)
{
	address.port = 0;
	for (size_t i = 0; i < names->known_count && i < MAX_KNOWN; i++)
		if (address_equal(&names->known[i].address, &address) &&
		    (!wanted || strcasecmp(names->known[i].name, wanted) == 0))
			return names->known[i].name;
	return NULL;
}

/* Looks up a destination's name, remembers its addresses, and appends them to `found`. */
static enum dns_outcome look_up(struct names *names, const struct destination *d, int family,
				struct buf *found)
{
	const struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_STREAM };
	struct addrinfo *list = NULL;
	const int status = getaddrinfo(d->name, NULL, &hints, &list);
	struct address address;

	for (const struct addrinfo *one = list; status == 0 && one; one = one->ai_next) {
		if (!address_from_socket(one->ai_addr, one->ai_addrlen, &address))
			continue;
		buf_add(found, &address, sizeof(address));
		address = address_as_target(address);
		if (!find_known(names, address, d->name))
			names->known[names->known_count++ % MAX_KNOWN] =
				(struct known){ d->name, address };
	}
	if (status == 0)
		freeaddrinfo(list);
	/* The name may well have an address of the other family. */
	return status == EAI_AGAIN || status == EAI_SYSTEM ? DNS_FAILED : DNS_FOUND;
}

static bool is_in_domain(const char *name, const char *domain)
{
	const size_t len = strlen(name), domain_len = strlen(domain);

	return len >= domain_len && strcasecmp(name + len - domain_len, domain) == 0 &&
	       (len == domain_len || name[len - domain_len - 1] == '.');
}

/* Returns the length of `name` without the longest search domain that ends it, or 0 if none does.
 */
static size_t before_search_domain(const char *name)
{
	static struct __res_state settings;
	size_t longest = 0;

	if (!(settings.options & RES_INIT) && res_ninit(&settings) != 0)
		return 0;
	for (char *const *domain = settings.dnsrch; *domain; domain++)
		if (is_in_domain(name, *domain) && strlen(*domain) + 1 < strlen(name) &&
		    strlen(*domain) > longest)
			longest = strlen(*domain);
	return longest ? strlen(name) - longest - 1 : 0;
}

static bool is_this_machine(const char *name)
{
	struct utsname machine;

	return is_in_domain(name, "localhost") ||
	       (uname(&machine) == 0 && strcasecmp(name, machine.nodename) == 0);
}

static enum dns_outcome stand_in(struct names *names, const char *name, struct buf *found)
{
	size_t index = 0;

	while (index < names->stand_in_count && !text_equal(names->stand_ins[index], name))
		index++;
	if (index == MAX_STAND_INS)
		return DNS_NO_SUCH_NAME;
	if (index == names->stand_in_count)
		names->stand_ins[names->stand_in_count++] = xstrdup(name);
	buf_add(found,
		&(struct address){
			AF_INET, 0, { STAND_IN_NET, (uint8_t)(index >> 8), (uint8_t)index, 1 } },
		sizeof(struct address));
	return DNS_FOUND;
}

static enum dns_outcome resolve(struct names *names, const struct dns_question *question,
				struct buf *found)
{
	static const struct address loopback = { AF_INET, 0, { IN_LOOPBACKNET, 0, 0, 1 } };
	const char *name = question->name;
	const struct destination *allowed = find_allowed(names, name);

	if (allowed)
		return question->family ? look_up(names, allowed, question->family, found)
					: DNS_FOUND;
	if (is_this_machine(name)) {
		buf_add(found, &loopback, sizeof(loopback));
		return DNS_FOUND;
	}
	if (!name[0] || is_in_domain(name, "arpa") || is_in_domain(name, "invalid"))
		return DNS_NO_SUCH_NAME;
	/*
	 * A refusal should give the name as the program has it. A client tries that both as it is
	 * and with each search domain, until one exists. So a name in a search domain does not
	 * exist, unless a second search domain shows that the first was part of it.
	 */
	AUTO_FREE char *start = xstrndup(name, before_search_domain(name));

	if (!start[0])
		return stand_in(names, name, found);
	return before_search_domain(start) && !find_allowed(names, start)
		       ? stand_in(names, start, found)
		       : DNS_NO_SUCH_NAME;
}

void names_answer(struct names *names, const struct dns_question *question, struct buf *reply)
{
	AUTO_BUF struct buf found = { 0 };
	const enum dns_outcome outcome = resolve(names, question, &found);

	dns_write_reply(question, outcome, (const void *)found.data,
			found.len / sizeof(struct address), reply);
}

const struct destination *names_check(struct names *names, const struct address *address,
				      const char **name)
{
	const size_t index = (size_t)address->bytes[1] << 8 | address->bytes[2];

	if (address->family == AF_INET && address->bytes[0] == STAND_IN_NET &&
	    index < names->stand_in_count) {
		*name = names->stand_ins[index];
		return NULL;
	}
	/* The second round is for a name that the command found by itself, in /etc/hosts. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < names->allowed->count; i++) {
			const struct destination *d = &names->allowed->items[i];
			AUTO_BUF struct buf found = { 0 };

			if (!d->name || d->address.port != address->port)
				continue;
			if (round == 1 && !names->looked_up[i])
				look_up(names, d, AF_UNSPEC, &found);
			names->looked_up[i] |= round == 1;
			if ((*name = find_known(names, *address, d->name)))
				return d;
		}
	}
	*name = address_is_loopback(address) ? NULL : find_known(names, *address, NULL);
	return NULL;
}
