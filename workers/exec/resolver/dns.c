#include "workers/exec/resolver/dns.h"

#include <ctype.h>
#include <sys/socket.h>

enum {
	HEADER_SIZE = 12,
	MAX_LABEL_LEN = 63,
	TYPE_A = 1,
	TYPE_AAAA = 28,
	CLASS_IN = 1,
	TTL_S = 30,
};

static void add_u16(struct buf *out, size_t value)
{
	buf_add(out, (const uint8_t[]){ (uint8_t)(value >> 8), (uint8_t)value }, 2);
}

bool dns_read_question(const uint8_t *query, size_t len, struct dns_question *question)
{
	const unsigned reply_or_opcode = 0xf800;
	size_t at = HEADER_SIZE, name_len = 0;
	bool is_host = true;

	*question = (struct dns_question){ .query = query };
	if (len < HEADER_SIZE || read_big_endian(query + 2, 2) & reply_or_opcode ||
	    read_big_endian(query + 4, 2) != 1)
		return false;
	while (at < len && query[at] != 0) {
		const size_t label_len = query[at++];

		if (label_len > MAX_LABEL_LEN || at + label_len > len ||
		    name_len + label_len + 2 >= sizeof(question->name))
			return false;
		if (name_len > 0)
			question->name[name_len++] = '.';
		for (const size_t end = at + label_len; at < end; at++) {
			is_host &= isalnum(query[at]) || query[at] == '-' || query[at] == '_';
			question->name[name_len++] = (char)tolower(query[at]);
		}
	}
	question->len = at + 5;
	if (question->len > len)
		return false;
	const unsigned type = read_big_endian(query + at + 3, 2) == CLASS_IN
				      ? read_big_endian(query + at + 1, 2)
				      : 0;

	question->family = type == TYPE_A ? AF_INET : type == TYPE_AAAA ? AF_INET6 : 0;
	if (!is_host)
		question->name[0] = '\0';
	return true;
}

void dns_write_reply(const struct dns_question *question, enum dns_outcome outcome,
		     const struct address *addresses, size_t count, struct buf *reply)
{
	const unsigned is_recursive_reply = 0x8180, name_of_question = 0xc000 | HEADER_SIZE;
	const size_t size = question->family == AF_INET ? 4 : 16;
	AUTO_BUF struct buf records = { 0 };
	size_t answers = 0;

	for (size_t i = 0; i < count && answers < DNS_MAX_ADDRESSES; i++) {
		if (!question->family || addresses[i].family != question->family)
			continue;
		add_u16(&records, name_of_question);
		add_u16(&records, question->family == AF_INET ? TYPE_A : TYPE_AAAA);
		add_u16(&records, CLASS_IN);
		add_u16(&records, 0);
		add_u16(&records, TTL_S);
		add_u16(&records, size);
		buf_add(&records, addresses[i].bytes, size);
		answers++;
	}
	buf_add(reply, question->query, 2); /* its id */
	add_u16(reply, is_recursive_reply | outcome);
	add_u16(reply, 1);
	add_u16(reply, answers);
	add_u16(reply, 0);
	add_u16(reply, 0);
	buf_add(reply, question->query + HEADER_SIZE, question->len - HEADER_SIZE);
	buf_add(reply, buf_str(&records), records.len);
}
