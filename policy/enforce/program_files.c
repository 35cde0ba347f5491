#include "policy/enforce/program_files.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/path.h"

/* Package stores, which keep each library in its own directory and hold no user data. */
static const struct {
	const char *mark;	/* in a program's real path */
	const char *folders[3]; /* beneath what comes before the mark */
} stores[] = {
	{ "/Cellar/", { "Cellar", "lib" } }, /* Homebrew, whose opt holds links into Cellar */
	{ "/nix/store/", { "nix/store" } },
	{ "/gnu/store/", { "gnu/store" } },
};

/* Returns the dynamic loader that an ELF file names, or NULL. */
static const char *loader_of(struct task *t, const char *program)
{
	AUTO_FD int fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;
	char path[PATH_MAX] = "";

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(file.e_phoff + i * sizeof(segment))) != sizeof(segment))
			return NULL;
		if (segment.p_type == PT_INTERP)
			return pread(fd, path, sizeof(path) - 1, (off_t)segment.p_offset) > 0
				       ? task_strdup(t, path)
				       : NULL;
	}
	return NULL;
}

void program_files_add(struct task *t, const char *program, const struct program_files *files)
{
	const char *real = task_own(t, realpath(program, NULL), free);

	if (!real)
		return;
	const char *loader = loader_of(t, real);
	const int dir_len = (int)(strrchr(real, '/') - real);

	path_add(files->to_run, real);
	if (loader && loader[0] == '/')
		path_add(files->to_run, loader);
	path_add(files->to_read, task_printf(t, "%.*s/../lib", dir_len, real));
	path_add(files->to_read, task_printf(t, "%.*s/../lib64", dir_len, real));
	for (size_t i = 0; i < COUNT_OF(stores); i++) {
		const char *mark = strstr(real, stores[i].mark);

		for (const char *const *folder = stores[i].folders; mark && *folder; folder++)
			path_add(files->to_read,
				 task_printf(t, "%.*s/%s", (int)(mark - real), real, *folder));
	}
}
