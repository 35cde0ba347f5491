#include "workers/exec/confine/overlay.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/mount.h"

static bool holds_mount(const char *top)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	bool found = !table;

	for (const struct mntent *entry; !found && (entry = getmntent(table));)
		found = path_within(entry->mnt_dir, top) && !text_equal(entry->mnt_dir, top);
	if (table)
		endmntent(table);
	return found;
}

const char *overlay_mount(struct task *t, const char *top, const char *run_dir)
{
	const char *merged = path_join(t, run_dir, "merged");
	AUTO_FD int lower = path_open_exact(top, O_PATH | O_DIRECTORY);
	AUTO_FD int upper = path_make_exact(path_join(t, run_dir, "upper"));
	AUTO_FD int work = path_make_exact(path_join(t, run_dir, "work"));
	struct stat status;

	if (holds_mount(top) || fstat(lower, &status) != 0 || mkdir(merged, 0700) != 0)
		return NULL;
	/* The overlay's root has the owner of `upper`, and Git looks at that. */
	if (geteuid() == 0 && fchownat(upper, "", status.st_uid, status.st_gid, AT_EMPTY_PATH) != 0)
		return NULL;
	/* By descriptor, since a path could hold the commas and colons that divide the options. */
	const char *options = task_printf(
		t,
		"lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d,%s",
		lower, upper, work,
		geteuid() == 0 ? "redirect_dir=on,volatile" : "userxattr,volatile");

	return mount_new("overlay", merged, MS_NOSUID | MS_NODEV, options) ? merged : NULL;
}
