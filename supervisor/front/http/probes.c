#include "supervisor/front/http/probes.h"

#include <pthread.h>

#include "supervisor/front/jobs.h"
#include "supervisor/front/metrics.h"
#include "supervisor/front/ready.h"

#define JOB_KEY "probe"

/* /readyz needs no token, so all who ask at once share one check, and one thread. */
static struct {
	pthread_mutex_t lock;
	struct exchange *waiting[HTTP_MAX_CONNECTIONS];
	size_t count;
} readiness = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void refuse_busy(struct exchange *x)
{
	exchange_refuse(x, MHD_HTTP_SERVICE_UNAVAILABLE, "too many requests are in flight");
}

void probe_health(struct http_request *request)
{
	AUTO_JSON json_object *body = json_new_object();

	put_string(body, "status", "ok");
	exchange_answer_json(request->exchange, MHD_HTTP_OK, body);
}

/* Only the code goes out: a message would tell strangers the server's address. */
static void check_readiness(void *unused, int cancel_fd)
{
	AUTO_CALL struct call c = call_new(cancel_fd);
	AUTO_JSON json_object *body = json_new_object();
	const bool ready = ready_check(&c);

	(void)unused;
	put_string(body, "status", ready ? "ready" : "unavailable");
	if (!ready)
		put_string(body, "code", error_kinds[c.task.error.code].code);
	pthread_mutex_lock(&readiness.lock);
	while (readiness.count > 0)
		exchange_answer_json(readiness.waiting[--readiness.count],
				     ready ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, body);
	pthread_mutex_unlock(&readiness.lock);
}

void probe_readiness(struct http_request *request)
{
	pthread_mutex_lock(&readiness.lock);
	const size_t before = readiness.count;

	if (before < COUNT_OF(readiness.waiting))
		readiness.waiting[readiness.count++] = request->exchange;
	pthread_mutex_unlock(&readiness.lock);
	if (before == COUNT_OF(readiness.waiting))
		refuse_busy(request->exchange);
	else if (before == 0)
		jobs_add(JOB_KEY, 0, check_readiness, NULL);
}

static void render_metrics(void *exchange, int cancel_fd)
{
	AUTO_CALL struct call c = call_new(cancel_fd);
	AUTO_BUF struct buf text = { 0 };

	metrics_render(&c, &text);
	exchange_answer(exchange, MHD_HTTP_OK, METRICS_CONTENT_TYPE, &text);
}

void probe_metrics(struct http_request *request)
{
	if (jobs_have_room(0))
		jobs_add(JOB_KEY, 0, render_metrics, request->exchange);
	else
		refuse_busy(request->exchange);
}
