#include "supervisor/agent_proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/address.h"
#include "ipc/base/log.h"
#include "ipc/base/text.h"
#include "policy/enforce/descriptors.h"

#define METHOD "CONNECT "

enum {
	MAX_HEAD_BYTES = 8192,
	HEAD_TIMEOUT_S = 30,
};

/* Reads a request byte by byte, since what follows it belongs to the server. */
bool agent_proxy_read_target(int client, struct authority *target)
{
	char head[MAX_HEAD_BYTES] = "";

	for (size_t len = 0; len < 4 || !text_equal(head + len - 4, "\r\n\r\n"); len++)
		if (len == sizeof(head) - 1 || read(client, head + len, 1) != 1)
			return false;
	char *rest = head + strlen(METHOD);

	return text_starts(head, METHOD) && authority_parse(strsep(&rest, " "), target) &&
	       target->has_port;
}

static int dial(const struct authority *target)
{
	AUTO_FREE char *port = xasprintf("%u", target->address.port);
	AUTO_FREE char *host = xstrdup(target->name + (target->name[0] == '['));
	struct addrinfo *found = NULL;
	int server = -1;

	host[strcspn(host, "]")] = '\0';
	if (getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found) != 0)
		return -1;
	for (const struct addrinfo *one = found; one && server < 0; one = one->ai_next) {
		server = socket(one->ai_family, SOCK_STREAM, 0);
		if (server >= 0 && connect(server, one->ai_addr, one->ai_addrlen) != 0)
			close_at(&server);
	}
	freeaddrinfo(found);
	return server;
}

/* Copies one direction. After an error it ends the other too. */
static void copy(int from, int to)
{
	char bytes[KIB(16)];
	ssize_t len = 0;

	while ((len = read(from, bytes, sizeof(bytes))) > 0 && write_all(to, bytes, (size_t)len))
		;
	shutdown(to, len == 0 ? SHUT_WR : SHUT_RDWR);
}

static void tunnel(int client)
{
	struct authority target;

	alarm(HEAD_TIMEOUT_S);
	const bool is_valid = agent_proxy_read_target(client, &target);

	alarm(0);
	AUTO_FD int server = is_valid ? dial(&target) : -1;

	dprintf(client, "HTTP/1.1 %s\r\n\r\n",
		server >= 0 ? "200 OK"
		: is_valid  ? "502 Bad Gateway"
			    : "400 Bad Request");
	const pid_t pid = server >= 0 ? fork() : -1;

	if (pid >= 0)
		copy(pid ? server : client, pid ? client : server);
}

/* The exec worker ends this process with the command's others. */
static _Noreturn void serve(int listener)
{
	const int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	descriptors_keep_only(&listener, 1);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	for (;;) {
		AUTO_FD int client = accept(listener, NULL, NULL);

		if (client < 0) {
			sleep(1);
		} else if (fork() == 0) {
			tunnel(client);
			_exit(0);
		}
	}
}

/* The proxy is not the program's child, and is out of reach of the terminal's signals. */
static bool start(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t len = sizeof(address);
	AUTO_FD int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int status = 0;

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, len) != 0 ||
	    listen(listener, SOMAXCONN) != 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &len) != 0)
		return false;
	const pid_t pid = fork();

	if (pid == 0) {
		const pid_t proxy = setsid() < 0 ? -1 : fork();

		if (proxy == 0)
			serve(listener);
		_exit(proxy < 0);
	}
	AUTO_FREE char *url = xasprintf("http://127.0.0.1:%u", ntohs(address.sin_port));

	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0 &&
	       setenv("HTTPS_PROXY", url, 1) == 0;
}

void agent_proxy_exec(char *const *argv)
{
	/* A proxy of the user's own stays. */
	if (text_blank(getenv("HTTPS_PROXY")) && text_blank(getenv("https_proxy")) && !start())
		die("cannot start the agent's proxy: %s", strerror(errno));
	execvp(argv[0], argv);
	log_plain("cannot run %s: %s", argv[0], strerror(errno));
	_exit(127);
}
