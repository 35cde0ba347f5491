#include "workers/repo/image.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/text.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum {
	MAX_IMAGE_LEN = 512
};

static const struct {
	const char *name;
	bool leads_with_major; /* or else a tag starts with the extension's own version */
} images[] = {
	{ "postgres", true },
	{ "library/postgres", true },
	{ "docker/library/postgres", true },
	{ "postgis/postgis", true },
	{ "pgvector/pgvector", false },
	{ "timescale/timescaledb", false },
	{ "timescale/timescaledb-ha", false },
	{ "timescaledb/timescaledb", false },
};

/* Past the brace that closes one that is open. */
static const char *skip_braces(const char *text)
{
	for (unsigned open = 1; *text && open > 0; text++) {
		open += *text == '{';
		open -= *text == '}';
	}
	return text;
}

/* In lower case, and as Compose would read it with no variable set. */
static void expand(struct buf *out, const char *text)
{
	while (*text) {
		if (text_starts(text, "${")) {
			text += 2 + strspn(text + 2, NAME_CHARS);
			text += *text == ':';
			text = *text == '-' ? text + 1 : skip_braces(text);
		} else if (*text == '$') {
			text += 1 + strspn(text + 1, NAME_CHARS);
		} else if (*text == '}') {
			text++; /* the end of a default */
		} else {
			buf_add_char(out, (char)tolower((unsigned char)*text++));
		}
	}
}

static char *skip_registry(char *name)
{
	const size_t len = strcspn(name, "/");
	const bool is_host =
		len == 0 || strcspn(name, ".:") < len || text_starts(name, "localhost/");

	return name[len] && is_host ? name + len + 1 : name;
}

static unsigned leading_major(const char *text)
{
	const size_t len = strspn(text, DIGITS);

	return len > 0 && len < 4 ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static unsigned tag_major(char *tag, bool leads_with_major)
{
	const unsigned leading = leads_with_major ? leading_major(tag) : 0;

	for (const char *part; (part = strsep(&tag, "-_."));)
		if (text_starts(part, "pg") && leading_major(part + 2))
			return leading_major(part + 2);
	return leading;
}

unsigned image_major(const char *image)
{
	AUTO_BUF struct buf expanded = { 0 };

	if (strnlen(image, MAX_IMAGE_LEN) < MAX_IMAGE_LEN)
		expand(&expanded, image);
	if (expanded.len == 0)
		return 0;
	expanded.data[strcspn(expanded.data, "@")] = '\0';
	char *tag = skip_registry(text_trim(expanded.data));
	const char *name = strsep(&tag, ":");

	for (size_t i = 0; tag && i < COUNT_OF(images); i++)
		if (text_equal(name, images[i].name))
			return tag_major(tag, images[i].leads_with_major);
	return 0;
}
