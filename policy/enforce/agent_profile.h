/*
 * What `pgsandbox agent run` must know of a coding agent. A profile is plain data: those that we
 * ship are in policy/agent_profiles.c.
 *
 * The agent never gets the user's home. Its HOME is a directory of its own, one for each agent and
 * worktree, which it may write in and which lasts between runs. Its sessions and its other state
 * stay there, so a profile need not name them. The lists say what that home takes from the user's.
 */
#ifndef POLICY_ENFORCE_AGENT_PROFILE_H
#define POLICY_ENFORCE_AGENT_PROFILE_H

#include <stdbool.h>

/* Each list is NULL, or ends with NULL. A path in the home starts with ~/, and need not exist. */
struct agent_profile {
	const char *name;    /* up to 64 letters, digits, - and _ */
	const char *program; /* a name on PATH, or an absolute path */
	/* These come before the user's arguments. */
	const char *const *arguments;
	/* HOST:PORT of its model and its login. The commands that its tools run do not get these.
	 */
	const char *const *hosts;
	/* The user's variables that it gets, such as an API key. A final * matches anything. */
	const char *const *variables;
	/* NAME=VALUE, which it gets whatever the user's value is. */
	const char *const *environment;
	/*
	 * Files in the home that are copied both ways while it runs, so that it can refresh a
	 * login. They are all that it can change outside the repository, and so must hold no
	 * settings.
	 */
	const char *const *login;
	/* Files in the home are copied anew for each run, never back; directories are read-only. */
	const char *const *settings;
	/* Further paths to read, such as its installation. These may also start with / or $NAME. */
	const char *const *reads;
	/*
	 * NAME=~/FOLDER, for a variable with which the user may have moved a folder of `login` or
	 * `settings`. The agent finds the files in the usual place. XDG's variables need no row.
	 */
	const char *const *folders;
	/* Its settings in a project, as NAME or FOLDER/NAME, protected as exec_protected's are. */
	const char *const *project_settings;
	/*
	 * FOLDER/NAME=TEXT, for a file that it insists on making among those settings, which will
	 * be read-only. It is made beforehand, if the project has that folder.
	 */
	const char *project_file;
	/* It cannot look up names under the broker, and so is given an HTTPS_PROXY that can. */
	bool needs_proxy;
};

/* The profiles that we ship. The table ends with a zero row. */
extern const struct agent_profile agent_profiles[];

#endif
