#include "supervisor/front/http/tls.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

static struct MHD_OptionItem options[4]; /* MHD_OPTION_END is zero */

unsigned tls_flag(void)
{
	return options[0].option == MHD_OPTION_END ? 0 : MHD_USE_TLS;
}

const struct MHD_OptionItem *tls_options(void)
{
	return options;
}

/* Keeps the library's first message, which has the cause. */
static void PRINTF(2, 0) on_log(void *context, const char *format, va_list args)
{
	char **message = context;

	if (!*message)
		*message = xvasprintf(format, args);
}

static enum MHD_Result no_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *data, size_t *len, void **slot)
{
	(void)context, (void)connection, (void)path, (void)method, (void)version, (void)data;
	(void)slot;
	*len = 0;
	return MHD_NO;
}

/* Starts and stops a daemon without a socket, so that a bad pair fails before we listen. */
static bool try_pair(struct task *t, struct pem_file certificate, struct pem_file key)
{
	AUTO_FREE char *message = NULL;
	struct MHD_Daemon *daemon =
		mhd.start_daemon(MHD_USE_TLS | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ERROR_LOG, 0,
				 NULL, NULL, no_request, NULL, MHD_OPTION_EXTERNAL_LOGGER, on_log,
				 &message, MHD_OPTION_ARRAY, options, MHD_OPTION_END);

	if (daemon) {
		mhd.stop_daemon(daemon);
		return true;
	}
	const char *why = message ? text_trim(message) : "libmicrohttpd gives no reason";

	return fail(t, E_CANNOT_SERVE, "cannot use the certificate %s with the key %s: %s",
		    certificate.path, key.path, strstr(why, ": ") ? strstr(why, ": ") + 2 : why) ||
	       with_hint(t, "The key must be that of the file's first certificate.");
}

bool tls_use(struct task *t, struct pem_file certificate, struct pem_file key)
{
	static char priorities[] = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";

	if (mhd.is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
		return fail(t, E_CANNOT_SERVE, "this libmicrohttpd was built without TLS") ||
		       with_hint(t, "Install one that has it, or use a reverse proxy.");
	if (!strstr(certificate.text, "-----BEGIN CERTIFICATE-----"))
		return fail(t, E_CANNOT_SERVE, "%s holds no certificate", certificate.path) ||
		       with_hint(t, "Give --tls-cert the server's certificate in PEM, followed by "
				    "any intermediate ones.");
	if (!strstr(key.text, "PRIVATE KEY-----"))
		return fail(t, E_CANNOT_SERVE, "%s holds no private key", key.path) ||
		       with_hint(t, "Give --tls-key the certificate's key, in PEM.");
	if (strstr(key.text, "-----BEGIN ENCRYPTED") || strstr(key.text, "Proc-Type: 4,ENCRYPTED"))
		return fail(t, E_CANNOT_SERVE, "the key in %s has a passphrase", key.path) ||
		       with_hint(t, "Write a copy without one, by `openssl pkey`, with mode 0600.");
	options[0] = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_MEM_CERT, 0,
					      task_strdup(t, certificate.text) };
	options[1] =
		(struct MHD_OptionItem){ MHD_OPTION_HTTPS_MEM_KEY, 0, task_strdup(t, key.text) };
	options[2] = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_PRIORITIES, 0, priorities };
	return try_pair(t, certificate, key);
}
