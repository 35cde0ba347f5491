/* The certificate and key of `serve`, which libmicrohttpd hands to GnuTLS. */
#ifndef SUPERVISOR_FRONT_HTTP_TLS_H
#define SUPERVISOR_FRONT_HTTP_TLS_H

#include "supervisor/front/http/mhd.h"

struct pem_file {
	const char *path;
	const char *text;
};

/* Turns TLS on, if the library can use the two files. The task must outlive the server. */
MUST_USE bool tls_use(struct task *t, struct pem_file certificate, struct pem_file key);
/* Return the flag and the MHD_OPTION_ARRAY for a daemon; without tls_use(), 0 and no option. */
unsigned tls_flag(void);
const struct MHD_OptionItem *tls_options(void);

#endif
