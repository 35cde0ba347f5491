/*
 * The lists in policy/exec_lists.c, from which a command's confinement is built. Each ends in a
 * zero row.
 */
#ifndef POLICY_ENFORCE_EXEC_LISTS_H
#define POLICY_ENFORCE_EXEC_LISTS_H

#include "policy/enforce/policy.h"

/* A Gradle build has one of these at its root. */
#define GRADLE_FILES "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"

/*
 * In these paths, a leading ~ is the home directory, and a leading $NAME is that variable; the row
 * is ignored if it is unset.
 */
extern const struct list_rule exec_system[], exec_toolchains[], exec_docker_files[], exec_hidden[],
	exec_sockets[], exec_unreported_sockets[], exec_caches[], exec_seeds[], exec_devices[],
	exec_system_trees[], exec_shared_folders[], exec_git_configs[];
/* Relative paths and parts of paths, in which nothing is expanded. */
extern const struct list_rule exec_version_files[], exec_protected[], exec_protected_in_git[],
	exec_setting_files[], exec_project_marks[], exec_beside_path[], exec_distrusted_folders[],
	exec_repository_marks[];
/* Patterns for fnmatch(), of paths that have a / before their place in the checkout. */
extern const struct list_rule exec_base_dependencies[], exec_base_settings[];
extern const struct list_rule exec_outer_capabilities[], exec_root_capabilities[],
	exec_root_capabilities_landlock[];
/* Names of variables; a final * matches anything. */
extern const struct list_rule exec_passed_variables[], exec_library_paths[], exec_cache_variables[];
/* For every agent. The first three are as in struct agent_profile; Git's keys are for fnmatch(). */
extern const struct list_rule exec_agent_variables[], exec_agent_folders[], exec_agent_settings[],
	exec_agent_git_keys[];
/* The lists that `pgsandbox policy exec` prints, with their titles. */
extern const struct rule_list exec_lists[];

#endif
