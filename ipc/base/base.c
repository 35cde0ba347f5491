#include "ipc/base/base.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

_Noreturn void die(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "pgsandbox: %s\n", message);
	_exit(1);
}

static void *or_die(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_die(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
	return or_die(reallocarray(memory, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return or_die(strdup(text));
}

char *xstrndup(const char *text, size_t max_len)
{
	return or_die(strndup(text, max_len));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text = NULL;

	return or_die(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void free_at(void *pointer)
{
	free(*(void **)pointer);
}

void close_at(int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

int take_fd(int *fd)
{
	const int taken = *fd;

	*fd = -1;
	return taken;
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int ms_until(int64_t deadline_ms)
{
	if (deadline_ms == NO_DEADLINE)
		return -1;
	const int64_t left = deadline_ms - now_ms();

	return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

void sleep_ms(int duration_ms)
{
	poll(NULL, 0, duration_ms);
}

bool fd_readable(int fd, int64_t deadline_ms)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };
	int ready;

	do
		ready = poll(&watch, 1, ms_until(deadline_ms));
	while (ready < 0 && errno == EINTR);
	return ready > 0;
}

bool write_all(int fd, const void *data, size_t len)
{
	const char *next = data;

	while (len > 0) {
		const ssize_t written = write(fd, next, len);

		if (written >= 0) {
			next += written;
			len -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return false;
		}
	}
	return true;
}

uint32_t read_big_endian(const void *data, size_t len)
{
	const uint8_t *bytes = data;
	uint32_t number = 0;

	for (size_t i = 0; i < len; i++)
		number = number << 8 | bytes[i];
	return number;
}
