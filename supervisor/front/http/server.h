/* The HTTP server's loop, and its limits on connections, time and size. */
#ifndef SUPERVISOR_FRONT_HTTP_SERVER_H
#define SUPERVISOR_FRONT_HTTP_SERVER_H

#include "supervisor/front/http/gate.h"

/* Loads what the front could not once it has locked itself down. */
void http_prepare(void);
/* Takes over `listener`, and serves until `signals` is readable. */
MUST_USE bool http_serve(struct task *t, int listener, const struct gate *gate, int signals);

#endif
