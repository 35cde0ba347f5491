/* What every file needs: compiler attributes, allocation, descriptors and the clock. */
#ifndef IPC_BASE_BASE_H
#define IPC_BASE_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PGSANDBOX_VERSION "0.7.0"

#define MUST_USE __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define AUTO_FREE __attribute__((cleanup(free_at)))
#define AUTO_FD __attribute__((cleanup(close_at), unused)) /* a lock's fd is never read */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB(n) ((size_t)(n) << 10)
#define MIB(n) ((size_t)(n) << 20)

/* A deadline, on the clock of now_ms(), that never comes. */
#define NO_DEADLINE INT64_MAX

/* Prints one line to stderr and ends this process with status 1. */
_Noreturn void die(const char *format, ...) PRINTF(1, 2);

/* The x functions never fail: a process that runs out of memory dies. */
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t max_len) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF(1, 0) NEVER_NULL;

/* Frees the pointer that `pointer` points at. This is the cleanup function of AUTO_FREE. */
void free_at(void *pointer);
/* Closes *fd unless it is negative, sets it to -1, and keeps errno. */
void close_at(int *fd);
/* Returns *fd and sets it to -1, to move a descriptor out of an AUTO_FD variable. */
int take_fd(int *fd);

/* Returns the time of the monotonic clock, in milliseconds. */
int64_t now_ms(void);
/* Returns the time left until a deadline, as a timeout for poll(2). */
int ms_until(int64_t deadline_ms);
void sleep_ms(int duration_ms);
/* Waits until `fd` has data or is at end of file. Returns false if the deadline comes first. */
bool fd_readable(int fd, int64_t deadline_ms);
/* Writes everything, also to a non-blocking descriptor. Sets errno on failure. */
MUST_USE bool write_all(int fd, const void *data, size_t len);

/* Returns the unsigned number in `len` bytes, at most four, whose most significant comes first. */
uint32_t read_big_endian(const void *data, size_t len);

#endif
