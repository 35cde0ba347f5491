/*
 * A message of Postgres's protocol is found only once it is whole, is never read past its end, and
 * is written back as it came. Moving an error's position changes none of its other fields.
 */
#include "tests/fuzz/fuzz.h"

#include "workers/sql/observer/wire.h"

static void read_at_random(struct message m, size_t choices)
{
	for (int step = 0; step < 8; step++, choices /= 3) {
		if (choices % 3 == 0)
			wire_read_int(&m, 2);
		else if (choices % 3 == 1)
			CHECK(strlen(wire_read_string(&m)) == 0 || !m.malformed);
		else
			free(wire_read_value(&m));
		CHECK(m.at <= m.end);
	}
}

static void check_copies(struct task *t, struct message m, const char *start)
{
	struct buf *copy = fuzz_buf(t), *shifted = fuzz_buf(t);
	const char *text = wire_field(m, 'M');
	struct message again;

	wire_put(copy, m);
	CHECK(copy->len == (size_t)(m.end - start) && memcmp(copy->data, start, copy->len) == 0);
	wire_put_shifted(shifted, m, 7);
	CHECK(wire_parse(shifted->data, shifted->len, true, &again) == WIRE_WHOLE);
	CHECK(again.end == shifted->data + shifted->len);
	CHECK(!text || text_equal(text, wire_field(again, 'M')));
}

void fuzz(struct task *t, struct input *in)
{
	const size_t choices = input_number(in, 2);
	const char *const end = in->data + in->len;
	bool typed = choices % 2;
	struct message m, cut;

	for (const char *at = in->data; wire_parse(at, (size_t)(end - at), typed, &m) == WIRE_WHOLE;
	     at = m.end, typed = true) {
		CHECK(at < m.at && m.at <= m.end && m.end <= end);
		CHECK(wire_parse(at, (size_t)(m.end - at) - 1, typed, &cut) == WIRE_PART);
		read_at_random(m, choices / 2);
		if (typed)
			check_copies(t, m, at);
	}
}
