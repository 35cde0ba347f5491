#include "ipc/args/remote.h"

/* clang-format off */
const struct params post_params = PARAM_TABLE(post_args,
	{ PARAM("method", post_args, method), .required = true, .verbatim = true, .max = KIB(16) },
	{ PARAM("name", post_args, name), .verbatim = true, .max = KIB(16) },
	{ PARAM("length", post_args, length), .required = true, .min = 1,
	  .max = REMOTE_MAX_REQUEST_BYTES });
/* clang-format on */

bool remote_fits_header(const char *text)
{
	const char *at = text;

	while (*at > ' ' && *at <= '~')
		at++;
	return at > text && !*at;
}
