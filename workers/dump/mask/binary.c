/* Replaces values that are strings of bits: bytes, UUIDs, addresses and PostGIS geometries. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/mask/masker.h"

enum {
	MAX_PERMUTED_BITS = 96,
	UUID_LEN = 36,
	UUID_VERSION_AT = 14,
	UUID_VARIANT_AT = 19,
	MAX_GEOMETRY_DEPTH = 32,
};

static const char hex_digits[] = "0123456789abcdef";

/* Replaces `count` digits of `bits` bits each, one to a byte. */
static void replace_digits(const struct masker *m, unsigned char *digits, size_t count,
			   unsigned bits)
{
	if (count * bits > MAX_PERMUTED_BITS) {
		struct tweak stream = cipher_tweak(m->cipher, 'B', digits, count);
		uint64_t random = 0;

		for (size_t i = 0; i < count; i++, random >>= bits) {
			random = i % 8 ? random : cipher_draw(&stream, (uint64_t)1 << 32);
			digits[i] = (unsigned char)(random % (1U << bits));
		}
		return;
	}
	const size_t total = count * bits;
	const struct tweak tweak = cipher_tweak(m->cipher, 'b', &total, sizeof(total));
	uint128 number = 0;

	for (size_t i = 0; i < count; i++)
		number = number << bits | digits[i];
	number = cipher_permute(&tweak, number, (uint128)1 << total);
	for (size_t i = count; i-- > 0; number >>= bits)
		digits[i] = (unsigned char)(number % (1U << bits));
}

/* Returns the digit at that place, or -1 if the place stays as it is. */
static int digit_at(const char *value, size_t len, size_t at)
{
	const bool is_uuid = len == UUID_LEN && value[8] == '-' && value[13] == '-';

	return is_uuid && (at == UUID_VERSION_AT || at == UUID_VARIANT_AT)
		       ? -1
		       : text_hex_digit(value[at]);
}

static bool has_letter(const struct buf *digits)
{
	for (size_t i = 0; i < digits->len; i++)
		if (digits->data[i] > 9)
			return true;
	return false;
}

bool mask_hex(struct masker *m, const char *value, size_t len, struct buf *out)
{
	AUTO_BUF struct buf digits = { 0 };
	bool is_upper = false;

	if (len > 2 && value[0] == '0' && value[1] == 'x') {
		buf_add(out, value, 2);
		value += 2;
		len -= 2;
	}
	for (size_t i = 0; i < len; i++) {
		if (digit_at(value, len, i) >= 0)
			buf_add_char(&digits, (char)digit_at(value, len, i));
		else if (text_hex_digit(value[i]) < 0 && !strchr("#-:", value[i]))
			return false;
		is_upper |= value[i] >= 'A' && value[i] <= 'F';
	}
	const bool needs_letter = (value[0] == '#' || is_upper) && has_letter(&digits);

	/* Without a letter, "#ABC" and "#abc" would get the same replacement. */
	do
		replace_digits(m, (unsigned char *)digits.data, digits.len, 4);
	while (needs_letter && !has_letter(&digits));
	for (size_t i = 0, used = 0; i < len; i++)
		buf_add(out,
			digit_at(value, len, i) < 0 ? value + i
						    : (is_upper ? "0123456789ABCDEF" : hex_digits) +
							      buf_str(&digits)[used++],
			1);
	return true;
}

static bool replace_string(const struct masker *m, const char *value, size_t len, unsigned bits,
			   struct buf *out)
{
	unsigned char *digits = (unsigned char *)buf_reserve(out, len);

	for (size_t i = 0; i < len; i++) {
		const int digit = text_hex_digit(value[i]);

		if (digit < 0 || digit >> bits)
			return false;
		digits[i] = (unsigned char)digit;
	}
	replace_digits(m, digits, len, bits);
	for (size_t i = 0; i < len; i++)
		digits[i] = (unsigned char)hex_digits[digits[i]];
	buf_resize(out, out->len + len);
	return true;
}

bool mask_bytes(struct masker *m, const char *value, size_t len, struct buf *out)
{
	buf_add_str(out, "\\x");
	return text_starts(value, "\\x") && replace_string(m, value + 2, len - 2, 4, out);
}

bool mask_bits(struct masker *m, const char *value, size_t len, struct buf *out)
{
	return replace_string(m, value, len, 1, out);
}

/* Only a network's prefix is replaced, since the rest of a cidr must be zero. */
static bool replace_address(const struct masker *m, const char *value, bool is_network,
			    struct buf *out)
{
	const int family = strchr(value, ':') ? AF_INET6 : AF_INET;
	const size_t len = strcspn(value, "/"), all = family == AF_INET6 ? 128 : 32;
	unsigned char address[16], bits[128];
	char text[INET6_ADDRSTRLEN];
	int64_t prefix = (int64_t)all;

	snprintf(text, sizeof(text), "%.*s", (int)len, value);
	if (inet_pton(family, text, address) != 1 ||
	    (value[len] && !text_to_int(value + len + 1, &prefix)) || (size_t)prefix > all)
		return false;
	for (size_t i = 0; i < all; i++)
		bits[i] = address[i / 8] >> (7 - i % 8) & 1;
	replace_digits(m, bits, is_network ? (size_t)prefix : all, 1);
	for (size_t i = 0; i < all; i++)
		address[i / 8] = (unsigned char)(address[i / 8] << 1 | bits[i]);
	buf_add_str(out, inet_ntop(family, address, text, sizeof(text)));
	buf_add_str(out, value + len);
	return true;
}

bool mask_inet(struct masker *m, const char *value, size_t len, struct buf *out)
{
	return len > 0 && replace_address(m, value, false, out);
}

bool mask_cidr(struct masker *m, const char *value, size_t len, struct buf *out)
{
	return len > 0 && replace_address(m, value, true, out);
}

/* A geometry being replaced in place, as the hexadecimal text of its well-known binary form. */
struct geometry {
	struct masker *masker;
	char *at;
	const char *end;
	bool is_little_endian;
};

static char *byte_at(const struct geometry *g, size_t size, size_t significance)
{
	return g->at - 2 * (g->is_little_endian ? size - significance : significance + 1);
}

static bool read_number(struct geometry *g, size_t size, uint64_t *number)
{
	if ((size_t)(g->end - g->at) < 2 * size)
		return false;
	g->at += 2 * size;
	*number = 0;
	for (size_t i = size; i-- > 0;) {
		const int high = text_hex_digit(byte_at(g, size, i)[0]),
			  low = text_hex_digit(byte_at(g, size, i)[1]);

		if (high < 0 || low < 0)
			return false;
		*number = *number << 8 | (uint64_t)(high * 16 + low);
	}
	return true;
}

static bool replace_coordinates(struct geometry *g, uint64_t count)
{
	AUTO_BUF struct buf other = { 0 };

	for (uint64_t bits; count-- > 0; buf_resize(&other, 0)) {
		char text[32];
		double number;

		if (!read_number(g, sizeof(bits), &bits))
			return false;
		memcpy(&number, &bits, sizeof(number));
		const int len = snprintf(text, sizeof(text), "%.15g", number);

		/* An empty point is not a number. */
		if (strchr(text, 'n'))
			continue;
		if (!mask_number(g->masker, text, (size_t)len, &other))
			return false;
		number = strtod(other.data, NULL);
		memcpy(&bits, &number, sizeof(bits));
		for (size_t i = 0; i < sizeof(bits); i++, bits >>= 8) {
			byte_at(g, sizeof(bits), i)[0] = hex_digits[bits >> 4 & 15];
			byte_at(g, sizeof(bits), i)[1] = hex_digits[bits & 15];
		}
	}
	return true;
}

static bool replace_geometry(struct geometry *g, unsigned depth)
{
	enum {
		POINT = 1,
		LINE = 2,
		POLYGON = 3,
		CIRCULAR_LINE = 8,
		TRIANGLE = 17
	};
	uint64_t order, type, count;

	if (depth > MAX_GEOMETRY_DEPTH || !read_number(g, 1, &order))
		return false;
	g->is_little_endian = order == 1;
	/* The type's top three bits say that there is a Z, an M and a reference system. */
	if (!read_number(g, 4, &type) || (type >> 29 & 1 && !read_number(g, 4, &count)))
		return false;
	const uint64_t dimensions = 2 + (type >> 31 & 1) + (type >> 30 & 1), kind = type & 0xffff;

	if (kind == POINT)
		return replace_coordinates(g, dimensions);
	if (!read_number(g, 4, &count))
		return false;
	if (kind == LINE || kind == CIRCULAR_LINE)
		return replace_coordinates(g, count * dimensions);
	for (uint64_t points; count-- > 0;)
		if (kind == POLYGON || kind == TRIANGLE
			    ? !read_number(g, 4, &points) ||
				      !replace_coordinates(g, points * dimensions)
			    : !replace_geometry(g, depth + 1))
			return false;
	return true;
}

bool mask_geometry(struct masker *m, const char *value, size_t len, struct buf *out)
{
	if (len == 0)
		return false;
	buf_add(out, value, len);
	struct geometry g = { m, out->data + out->len - len, out->data + out->len };

	return replace_geometry(&g, 0) && g.at == g.end;
}
