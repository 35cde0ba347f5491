/* Checking, repairing, cutting and decoding of text agree with iconv. */
#include "tests/fuzz/fuzz.h"

#include <iconv.h>

/* Appends as much as converts, and returns how many bytes that took. */
static size_t convert(struct buf *out, const char *to, const char *from, const char *text,
		      size_t len)
{
	static iconv_t loaded; /* never closed, or glibc would load its module for each input */
	size_t left = len, room = 2 * len;
	char *source = (char *)text, *next = buf_reserve(out, room);

	if (!loaded)
		loaded = iconv_open("UTF-16LE", "UTF-8");
	iconv_t converter = iconv_open(to, from);

	CHECK((intptr_t)converter != -1);
	iconv(converter, &source, &left, &next, &room);
	iconv_close(converter);
	buf_resize(out, (size_t)(next - out->data));
	return len - left;
}

static void check_decodes(struct task *t, const char *mark, const char *encoding,
			  const struct buf *text)
{
	struct buf *file = fuzz_buf(t);
	size_t line = 0;

	buf_add_str(file, mark);
	CHECK(convert(file, encoding, "UTF-8", buf_str(text), text->len) == text->len);
	CHECK(utf8_decode_file(file, &line) == (strlen(buf_str(text)) == text->len));
	CHECK(same_bytes(file, text));
}

static void check_file(struct task *t, const struct input *in)
{
	struct buf *file = fuzz_buf(t), *expected = fuzz_buf(t);
	size_t line = 0;

	buf_add(file, in->data, in->len);
	const char *encoding = text_starts(buf_str(file), "\xff\xfe")	? "UTF-16LE"
			       : text_starts(buf_str(file), "\xfe\xff") ? "UTF-16BE"
									: NULL;

	if (!utf8_decode_file(file, &line)) {
		CHECK(line > 0);
		return;
	}
	CHECK(is_utf8(buf_str(file), file->len) && strlen(buf_str(file)) == file->len);
	if (!encoding)
		return;
	CHECK(convert(expected, "UTF-8", encoding, in->data + 2, in->len - 2) == in->len - 2);
	CHECK(same_bytes(file, expected));
}

static void check_printable(struct task *t, const struct input *in)
{
	struct buf *out = fuzz_buf(t);

	utf8_add_printable(out, in->data, in->len);
	CHECK(is_utf8(buf_str(out), out->len));
	for (size_t i = 0; i < out->len; i++) {
		const unsigned char *c = (const unsigned char *)out->data + i;

		CHECK((*c >= ' ' || *c == '\n' || *c == '\t') && *c != 0x7f);
		CHECK(*c != 0xc2 || c[1] >= 0xa0);
	}
}

void fuzz(struct task *t, struct input *in)
{
	const size_t valid = convert(fuzz_buf(t), "UTF-16LE", "UTF-8", in->data, in->len);
	struct buf *repaired = fuzz_buf(t);

	CHECK(utf8_valid_len(in->data, in->len) == valid);
	CHECK(utf8_width(in->data, in->len) <= in->len);
	utf8_add_repaired(repaired, in->data, in->len);
	CHECK(repaired->len >= in->len && memcmp(buf_str(repaired), in->data, valid) == 0);
	check_decodes(t, "\xef\xbb\xbf", "UTF-8", repaired);
	check_decodes(t, "\xff\xfe", "UTF-16LE", repaired);
	check_decodes(t, "\xfe\xff", "UTF-16BE", repaired);
	const size_t cut = utf8_cut(buf_str(repaired), repaired->len, in->len / 2);

	CHECK(cut <= in->len / 2 && cut + 3 >= in->len / 2 && is_utf8(buf_str(repaired), cut));
	check_printable(t, in);
	check_file(t, in);
}
