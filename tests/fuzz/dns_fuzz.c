/*
 * A query is refused, or gives a name of only a host name's characters. The reply repeats its id
 * and question, has one record for each address of the right family, fits a datagram, and is not
 * itself taken for a query. Input: a byte with the number of addresses; and the query.
 */
#include "tests/fuzz/fuzz.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "workers/exec/resolver/dns.h"

enum {
	HEADER_SIZE = 12,
	RECORD_SIZE = 12, /* without its address */
	DATAGRAM_SIZE = 512,
	MAX_GIVEN = 24,
};

void fuzz(struct task *t, struct input *in)
{
	const size_t count = input_pick(in, MAX_GIVEN + 1);
	struct address addresses[MAX_GIVEN];
	struct buf *reply = fuzz_buf(t);
	struct dns_question question, again;
	size_t answers = 0;

	if (!dns_read_question((const uint8_t *)in->data, in->len, &question))
		return;
	CHECK(question.len <= in->len && strlen(question.name) < sizeof(question.name));
	CHECK(!question.name[strspn(question.name, "abcdefghijklmnopqrstuvwxyz-_." DIGITS)]);
	CHECK(question.name[0] != '.' && !strstr(question.name, ".."));
	for (size_t i = 0; i < count; i++) {
		addresses[i] = (struct address){ i % 2 ? AF_INET6 : AF_INET, 0, { (uint8_t)i } };
		answers += addresses[i].family == question.family;
	}
	answers = MIN(answers, DNS_MAX_ADDRESSES);
	dns_write_reply(&question, DNS_FOUND, addresses, count, reply);
	CHECK(reply->len <= DATAGRAM_SIZE);
	CHECK(reply->len ==
	      question.len + answers * (RECORD_SIZE + (question.family == AF_INET ? 4U : 16U)));
	CHECK(memcmp(reply->data, in->data, 2) == 0 && (size_t)(uint8_t)reply->data[7] == answers);
	CHECK(memcmp(reply->data + HEADER_SIZE, in->data + HEADER_SIZE,
		     question.len - HEADER_SIZE) == 0);
	CHECK(!dns_read_question((const uint8_t *)reply->data, reply->len, &again));
}
