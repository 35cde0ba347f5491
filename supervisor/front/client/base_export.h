/* The front's side of the exec worker that runs Git; see workers/exec/base/README.md. */
#ifndef SUPERVISOR_FRONT_CLIENT_BASE_EXPORT_H
#define SUPERVISOR_FRONT_CLIENT_BASE_EXPORT_H

#include "supervisor/front/client/project.h"

/* A repository as it was where its branch left a base. The call owns the members and the files. */
struct base_export {
	const char *path; /* a temporary directory, which serves as a repoPath */
	const char *commit;
	const char *prefix; /* the repository's folder in its checkout, with a final /; or "" */
	/* Paths relative to the repository: */
	const json_object *submodules;
	const json_object *added_since; /* the files that the base has gained since `commit` */
	struct link *worker;		/* NULL once all the files have been written */
	int64_t timeout_s;
};

/* Writes the files of the project's migrationPaths. */
MUST_USE bool base_export(struct call *c, const struct project *project, const char *ref,
			  int64_t timeout_s, struct base_export *export);
/* Writes the other files, and lends the dependencies, so that a command can run there. */
MUST_USE bool base_export_rest(struct call *c, struct base_export *export);

#endif
