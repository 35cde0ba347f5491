/*
 * Replaces text with as many characters. A short value keeps its shape: its punctuation, its case,
 * and where it has letters and where digits. Prose keeps only its length, since the lengths of its
 * words would give much of it away.
 */
#include <string.h>

#include "ipc/base/utf8.h"
#include "workers/dump/mask/masker.h"

enum {
	PROSE_MIN_CHARS = 40,
	PROSE_MIN_SPACES = 4,
	HASH_MIN_DIGITS = 24,
	RUN_MAX_DIGITS = 18, /* so that a piece fits 64 bits */
	RESERVED_MAX_LEN = 63,
};

/* What is replaced in a value that has no letter or digit. None of it is markup in XML. */
static const char symbols[] = "!#$%()*+,-./:;=?@[^_`{|}~";

enum form {
	FORM_SHAPE,
	FORM_PROSE,
	FORM_DATE,
	FORM_HEX
};

enum piece_kind {
	PIECE_WORD,
	PIECE_DIGITS,
	PIECE_CHARACTER, /* outside ASCII */
	PIECE_SYMBOL
};

/* A part of a value that is replaced by another of its class, which has `size` members. */
struct piece {
	enum piece_kind kind;
	size_t at, len;
	uint64_t rank, size;
	uint64_t first;	  /* the number or the code point of rank 0 */
	unsigned awkward; /* of a word */
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_letter(char c)
{
	return is_upper(c) || is_lower(c);
}

/* Returns the length of the letters, or the digits, at the start of `text`. */
static size_t run_len(const char *text, size_t len)
{
	size_t n = 0;

	if (len > 0 && is_digit(text[0]))
		while (n < len && is_digit(text[n]))
			n++;
	else
		while (n < len && is_letter(text[n]))
			n++;
	return n;
}

static void fold(const char *run, size_t len, char folded[RESERVED_MAX_LEN + 1])
{
	for (size_t i = 0; i < len; i++)
		folded[i] = (char)(run[i] | ' ');
	folded[len] = '\0';
}

static void reserve(struct masker *m, const char *run, size_t len)
{
	char folded[RESERVED_MAX_LEN + 1];

	if (len == 0 || len > RESERVED_MAX_LEN)
		return;
	fold(run, len, folded);
	put_bool(m->reserved, folded, true);
	m->reserved_lengths[(unsigned char)folded[0]] |= (uint64_t)1 << len;
}

void masker_reserve_words(struct masker *m, const char *constant, bool is_regex)
{
	const char *end = constant + strlen(constant);

	for (const char *at = constant; at < end;) {
		const size_t len = run_len(at, (size_t)(end - at));

		reserve(m, at, len);
		if (is_regex && len > 1 && at[len] == '?')
			reserve(m, at, len - 1);
		if (is_regex && (*at == '[' || *at == '{'))
			at += strcspn(at, *at == '[' ? "]" : "}");
		else if (is_regex && *at == '\\' && at[1])
			at += 2;
		else
			at += len > 0 ? len : 1;
	}
}

static bool is_reserved(const struct masker *m, const char *run, size_t len)
{
	char folded[RESERVED_MAX_LEN + 1];

	if (len > RESERVED_MAX_LEN ||
	    !(m->reserved_lengths[(unsigned char)run[0] | ' '] >> len & 1))
		return false;
	fold(run, len, folded);
	return get(m->reserved, folded) != NULL;
}

void masker_reserve_value(struct masker *m, const char *constant)
{
	size_t len = strlen(constant);

	while (len > 0 && constant[len - 1] == ' ')
		len--;
	if (len == 0 || len > RESERVED_MAX_LEN)
		return;
	AUTO_FREE char *bare = xstrndup(constant, len);

	put_bool(m->constants, bare, true);
	m->constant_lengths[(unsigned char)constant[0]] |= (uint64_t)1 << len;
}

static bool is_constant(const struct masker *m, const char *text, size_t len)
{
	if (len == 0 || len > RESERVED_MAX_LEN ||
	    !(m->constant_lengths[(unsigned char)text[0]] >> len & 1) || memchr(text, '\0', len))
		return false;
	char whole[RESERVED_MAX_LEN + 1] = "";

	return get(m->constants, memcpy(whole, text, len)) != NULL;
}

static size_t count_reserved(const struct masker *m, const char *text, size_t len)
{
	size_t count = 0;

	for (size_t at = 0, n; at<len; at += n> 0 ? n : 1) {
		n = run_len(text + at, len - at);
		count += n > 0 && is_reserved(m, text + at, n);
	}
	return count;
}

/* Whether text is a colour, a number after "0x", or a UUID or hash; in one case. */
static bool is_hex(const char *text, size_t len)
{
	const bool is_colour = len >= 4 && len <= 9 && text[0] == '#';
	const bool is_number = len > 2 && text[0] == '0' && text[1] == 'x';
	size_t digits = 0, lower = 0, upper = 0;

	for (size_t i = is_number ? 2 : is_colour; i < len; i++) {
		if (is_digit(text[i]))
			digits++;
		else if (text[i] >= 'a' && text[i] <= 'f')
			lower++;
		else if (text[i] >= 'A' && text[i] <= 'F')
			upper++;
		else if (text[i] != '-' || is_colour || is_number)
			return false;
	}
	if (lower > 0 && upper > 0)
		return false;
	return is_number || (len == 36 && digits + lower + upper == 32) ||
	       (lower + upper > 0 && (is_colour || digits + lower + upper >= HASH_MIN_DIGITS));
}

static size_t char_len(const char *text, size_t len)
{
	const size_t size = (unsigned char)*text < 0x80 ? 1 : utf8_char_len(text, len);

	return size > 0 ? size : 1;
}

static enum form form_of(const struct masker *m, const char *text, size_t len)
{
	size_t chars = 0, spaces = 0;

	for (size_t at = 0, size; at < len; at += size, chars++) {
		size = char_len(text + at, len - at);
		/* Another encoding may lack the character that we would choose. */
		if ((unsigned char)text[at] >= 0x80 && (!m->is_unicode || size == 1))
			return FORM_PROSE;
		spaces += text[at] == ' ' || text[at] == '\n';
	}
	if (chars >= PROSE_MIN_CHARS && spaces >= PROSE_MIN_SPACES)
		return FORM_PROSE;
	return date_is_iso(text, len) ? FORM_DATE : is_hex(text, len) ? FORM_HEX : FORM_SHAPE;
}

static void write_prose(const struct masker *m, const char *text, size_t len, struct buf *out)
{
	static const char consonants[] = "bcdfghklmnprstvw", vowels[] = "aeiouaeo";
	struct tweak stream = cipher_tweak(m->cipher, 'p', text, len);
	bool has_lower = false, has_upper = false;
	size_t chars = 0;

	for (size_t at = 0; at < len; at += char_len(text + at, len - at), chars++) {
		has_lower |= is_lower(text[at]);
		has_upper |= is_upper(text[at]);
	}
	char *prose = buf_reserve(out, chars);

	for (size_t at = 0; at < chars;) {
		uint64_t bits = cipher_draw(&stream, UINT64_MAX);
		const size_t word_len = 2 + bits % 8, end = at + word_len;
		bool is_vowel = bits / 8 % 4 == 0;

		/* The last word takes a letter more, rather than end the text with a space. */
		for (bits /= 32; at < chars && (at < end || at + 1 == chars); bits /= 16) {
			prose[at++] = (char)(is_vowel ? vowels[bits % 8] : consonants[bits % 16]);
			is_vowel = !is_vowel;
		}
		if (at < chars)
			prose[at++] = ' ';
	}
	for (size_t i = 0; has_upper && i < (has_lower ? 1 : chars); i++)
		prose[i] = (char)(prose[i] == ' ' ? ' ' : prose[i] - 'a' + 'A');
	buf_resize(out, out->len + chars);
}

static void add_piece(struct masker *m, struct piece piece, uint64_t class)
{
	const uint32_t code[] = { (uint32_t) class,
				  (uint32_t)(piece.len << 8 | 0x80 | piece.kind) };

	buf_add(&m->pieces, &piece, sizeof(piece));
	buf_add(&m->shape, code, sizeof(code));
}

static void scan_word(struct masker *m, const char *text, size_t at, size_t len)
{
	struct piece piece = { PIECE_WORD, at, len };

	piece.rank = words_rank(m->words, text + at, len, &piece.awkward);
	piece.size = words_in_class(m->words, len, piece.awkward);
	add_piece(m, piece, piece.awkward);
}

/* Digits keep or lack a leading zero. Beside a dot they stay up to 255, for an IP address. */
static void scan_digits(struct masker *m, const char *text, size_t at, size_t len, bool by_dot)
{
	uint64_t number = 0, first = 0, end = 1;

	for (size_t i = 0; i < len; i++, end *= 10)
		number = number * 10 + (uint64_t)(text[at + i] - '0');
	if (len > 1)
		*(number < end / 10 ? &end : &first) = end / 10;
	if (by_dot && first == 100)
		*(number < 256 ? &end : &first) = 256;
	add_piece(m, (struct piece){ PIECE_DIGITS, at, len, number - first, end - first, first },
		  first);
}

static uint32_t decode(const char *text, size_t len)
{
	uint32_t code = (unsigned char)text[0] & (0x7fU >> len);

	for (size_t i = 1; i < len; i++)
		code = code << 6 | ((unsigned char)text[i] & 0x3fU);
	return code;
}

/* A character stays in its alphabet and its case, or else in its block of 128 code points. */
static void scan_character(struct masker *m, const char *text, size_t at, size_t len)
{
	static const struct {
		uint32_t first, size, capitals; /* a size of 0 is punctuation, up to `capitals` */
	} alphabets[] = {
		{ 0x80, 0, 0xbf },    { 0x2000, 0, 0x206f }, { 0x3000, 0, 0x303f },
		{ 0xe0, 23, 0xc0 },   { 0xf8, 7, 0xd8 },   /* Latin-1 */
		{ 0x3b1, 17, 0x391 }, { 0x3c3, 7, 0x3a3 }, /* Greek */
		{ 0x430, 32, 0x410 },			   /* Cyrillic */
		{ 0x5d0, 27 },				   /* Hebrew */
		{ 0x621, 42 },				   /* Arabic */
		{ 0x3041, 86 },	      { 0x30a1, 90 },	   /* kana */
		{ 0x4e00, 20902 },			   /* Han */
		{ 0xac00, 11172 },			   /* Hangul */
	};
	const uint32_t code = decode(text + at, len);
	uint32_t first = code & ~0x7fU, end = first + 0x80, class = 0;

	for (size_t i = 0; i < 2 * COUNT_OF(alphabets) && !class; i++) {
		const uint32_t small = alphabets[i / 2].first, size = alphabets[i / 2].size,
			       capitals = alphabets[i / 2].capitals;
		const uint32_t from = i % 2 && size > 0 && capitals ? capitals : small,
			       to = size > 0 ? from + size : capitals + 1;

		if (code >= from && code < to && size == 0) {
			buf_add(&m->shape, text + at, len);
			return;
		}
		if (code >= from && code < to) {
			first = from;
			end = to;
			class = small;
		} else if (code < from && from < end) {
			end = from;
		} else if (code >= to && to > first) {
			first = to;
		}
	}
	add_piece(m, (struct piece){ PIECE_CHARACTER, at, len, code - first, end - first, first },
		  class ? class : first);
}

/* Fills m->pieces, and m->shape with all else. Returns the number of reserved words. */
static size_t scan(struct masker *m, const char *text, size_t len)
{
	size_t reserved = 0;

	buf_resize(&m->pieces, 0);
	buf_resize(&m->shape, 0);
	for (size_t at = 0, n; at < len; at += n) {
		n = run_len(text + at, len - at);
		if (n == 0 && (n = char_len(text + at, len - at)) > 1) {
			scan_character(m, text, at, n);
		} else if (!is_letter(text[at]) && !is_digit(text[at])) {
			buf_add_char(&m->shape, text[at]);
		} else if (is_reserved(m, text + at, n)) {
			fold(text + at, n, buf_reserve(&m->shape, RESERVED_MAX_LEN));
			buf_resize(&m->shape, m->shape.len + n);
			reserved++;
		} else if (is_digit(text[at])) {
			const bool by_dot = (at > 0 && text[at - 1] == '.') ||
					    (at + n < len && text[at + n] == '.');

			for (size_t i = 0; i < n; i += RUN_MAX_DIGITS)
				scan_digits(m, text, at + i,
					    n - i < RUN_MAX_DIGITS ? n - i : RUN_MAX_DIGITS,
					    by_dot);
		} else {
			for (size_t i = 0; i < n; i += WORD_MAX_LEN)
				scan_word(m, text, at + i,
					  n - i < WORD_MAX_LEN ? n - i : WORD_MAX_LEN);
		}
	}
	return reserved;
}

static void scan_symbols(struct masker *m, const char *text, size_t len)
{
	buf_resize(&m->shape, 0);
	for (size_t at = 0; at < len; at++) {
		const char *symbol = text[at] ? strchr(symbols, text[at]) : NULL;

		if (symbol)
			add_piece(m,
				  (struct piece){ PIECE_SYMBOL, at, 1, (uint64_t)(symbol - symbols),
						  sizeof(symbols) - 1 },
				  0);
		else
			buf_add_char(&m->shape, text[at]);
	}
}

/* Overwrites a piece of `text` with the member of its class that has that rank. */
static void spell(const struct masker *m, const struct piece *piece, uint64_t rank, char *text)
{
	char *at = text + piece->at;
	uint64_t number = piece->first + rank;

	switch (piece->kind) {
	case PIECE_WORD:
		words_spell(m->words, at, piece->len, piece->awkward, rank);
		break;
	case PIECE_DIGITS:
		for (size_t i = piece->len; i-- > 0; number /= 10)
			at[i] = (char)('0' + number % 10);
		break;
	case PIECE_CHARACTER:
		for (size_t i = piece->len; i-- > 1; number >>= 6)
			at[i] = (char)(0x80 | (number & 0x3f));
		at[0] = (char)(0xff00U >> piece->len | number);
		break;
	case PIECE_SYMBOL:
		at[0] = symbols[rank];
		break;
	}
}

/* Replaces the pieces of `text` in place. Their ranks are the digits of one number. */
static void replace_pieces(struct masker *m, char *text, size_t len)
{
	const size_t reserved = scan(m, text, len);

	if (m->pieces.len == 0 && reserved == 0)
		scan_symbols(m, text, len);
	const struct piece *pieces = (const struct piece *)m->pieces.data;
	const size_t count = m->pieces.len / sizeof(*pieces);
	uint128 number = 0, size = 1;
	bool is_large = false;

	for (size_t i = 0; i < count && !is_large; i++) {
		is_large = __builtin_mul_overflow(size, pieces[i].size, &size) ||
			   size > CIPHER_MAX_SIZE;
		number = number * pieces[i].size + pieces[i].rank;
	}
	for (size_t i = 0; is_large && i < count; i++)
		buf_add(&m->shape, &pieces[i].rank, sizeof(pieces[i].rank));
	struct tweak tweak =
		cipher_tweak(m->cipher, is_large ? 'T' : 't', m->shape.data, m->shape.len);

	for (size_t i = 0; is_large && i < count; i++)
		spell(m, &pieces[i], cipher_draw(&tweak, pieces[i].size), text);
	if (is_large)
		return;
	/* A constant, or a result of another form or with a reserved word, is some other value's
	 * replacement. */
	do {
		uint128 rest = number = cipher_permute(&tweak, number, size);

		for (size_t i = count; i-- > 0; rest /= pieces[i].size)
			spell(m, &pieces[i], (uint64_t)(rest % pieces[i].size), text);
	} while (count_reserved(m, text, len) != reserved || date_is_iso(text, len) ||
		 is_hex(text, len) || is_constant(m, text, len));
}

/* Replaces a date or a hash. A constant stays, so no other value may become one. */
static void replace_whole(struct masker *m, replacer *replace, const char *text, size_t len,
			  struct buf *out)
{
	const size_t start = out->len;
	AUTO_BUF struct buf again = { 0 };

	while (replace(m, text, len, out)) {
		if (!is_constant(m, out->data + start, len))
			return;
		buf_resize(&again, 0);
		buf_add(&again, out->data + start, len);
		buf_resize(out, start);
		text = again.data;
	}
	die("text was taken for what it is not");
}

void mask_text(struct masker *m, const char *value, size_t len, struct buf *out)
{
	const size_t start = out->len, padded_len = len;

	/* A char(n) is padded with spaces, and equals the same text without them. */
	while (len > 0 && value[len - 1] == ' ')
		len--;
	const enum form form = form_of(m, value, len);

	if (is_constant(m, value, len)) {
		buf_add(out, value, len);
	} else if (form == FORM_PROSE) {
		write_prose(m, value, len, out);
	} else if (form == FORM_SHAPE && len > 0) {
		buf_add(out, value, len);
		replace_pieces(m, out->data + start, len);
	} else if (len > 0) {
		replace_whole(m, form == FORM_DATE ? mask_date : mask_hex, value, len, out);
	}
	buf_add(out, value + len, padded_len - len);
}
