#include "workers/sql/observer/tls.h"

#include <dlfcn.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "ipc/base/library.h"

#define DAY_S (24L * 60 * 60)

/* clang-format off */
#define FUNCTIONS(X) \
	X(SSL_CTX_free) X(SSL_CTX_new) X(SSL_CTX_use_PrivateKey) X(SSL_CTX_use_certificate) \
	X(SSL_ctrl) X(SSL_free) X(SSL_get_error) X(SSL_new) X(SSL_read) X(SSL_set_accept_state) \
	X(SSL_set_fd) X(SSL_write) X(TLS_server_method)
#define POINTER(name) __typeof__(name) *(name);
#define FIND(name) && library_find(libpq, #name, &lib.name)
/* clang-format on */

static struct {
	FUNCTIONS(POINTER)
} lib;

bool tls_load(void)
{
	void *libpq = dlopen("libpq.so.5", RTLD_NOW | RTLD_NOLOAD);

	return libpq FUNCTIONS(FIND);
}

static bool self_sign(X509 *certificate, EVP_PKEY *key)
{
	X509_NAME *name = X509_get_subject_name(certificate);

	return X509_set_version(certificate, X509_VERSION_3) &&
	       ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
	       X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
					  (const unsigned char *)"pgsandbox", -1, -1, 0) &&
	       X509_set_issuer_name(certificate, name) &&
	       X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
	       X509_gmtime_adj(X509_getm_notAfter(certificate), DAY_S) &&
	       X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()) > 0;
}

static SSL_CTX *make_context(void)
{
	SSL_CTX *context = lib.SSL_CTX_new(lib.TLS_server_method());
	EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
	X509 *certificate = X509_new();
	const bool made = context && key && certificate && self_sign(certificate, key) &&
			  lib.SSL_CTX_use_certificate(context, certificate) == 1 &&
			  lib.SSL_CTX_use_PrivateKey(context, key) == 1;

	X509_free(certificate);
	EVP_PKEY_free(key);
	if (!made)
		lib.SSL_CTX_free(context);
	return made ? context : NULL;
}

SSL *tls_accept(int fd)
{
	static SSL_CTX *context;

	context = context ? context : make_context();
	SSL *session = context ? lib.SSL_new(context) : NULL;

	if (!session || lib.SSL_set_fd(session, fd) != 1) {
		tls_free(session);
		return NULL;
	}
	lib.SSL_ctrl(session, SSL_CTRL_MODE, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER, NULL);
	lib.SSL_set_accept_state(session);
	return session;
}

void tls_free(SSL *session)
{
	lib.SSL_free(session);
}

static ssize_t outcome(const SSL *session, int result)
{
	if (result > 0)
		return result;
	const int error = lib.SSL_get_error(session, result);

	ERR_clear_error();
	errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPIPE;
	return -1;
}

ssize_t tls_read(SSL *session, void *data, size_t len)
{
	return outcome(session, lib.SSL_read(session, data, (int)len));
}

ssize_t tls_write(SSL *session, const void *data, size_t len)
{
	return outcome(session, lib.SSL_write(session, data, (int)len));
}
