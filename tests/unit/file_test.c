/* Each test runs in a temporary directory of its own. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"

static bool replace(const char *name, const char *text)
{
	return file_replace(AT_FDCWD, name, "draft", 0600, text, strlen(text));
}

static void assert_holds(const char *name, const char *text)
{
	AUTO_FD int fd = open(name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_BUF struct buf found = { 0 };

	assert_true(fd >= 0 && buf_read(&found, fd, KIB(1)));
	assert_string_equal(buf_str(&found), text);
}

TEST(replacing_follows_no_link)
{
	assert_true(replace("target", "old"));
	assert_int_equal(symlink("target", "link"), 0);
	assert_true(replace("link", "new"));
	assert_holds("link", "new");

	assert_int_equal(symlink("target", "draft"), 0);
	assert_false(replace("link", "newer"));
	assert_int_equal(errno, EEXIST);
	assert_holds("target", "old");
}

TEST(a_failed_replacement_leaves_no_draft)
{
	assert_int_equal(mkdir("dir", 0700), 0);
	assert_false(replace("dir", "text"));
	assert_int_equal(errno, EISDIR);
	assert_false(path_exists("draft"));
}

TEST(removal_follows_no_link)
{
	assert_int_equal(mkdir("kept", 0700), 0);
	assert_int_equal(mkdir("tree", 0700), 0);
	assert_true(replace("kept/file", "text"));
	assert_int_equal(symlink("../kept", "tree/link") | symlink("kept", "link"), 0);
	assert_true(file_remove_tree(AT_FDCWD, "tree"));
	assert_false(file_remove_contents(AT_FDCWD, "link"));
	assert_true(file_remove_tree(AT_FDCWD, "link"));
	assert_false(path_exists("tree") || path_exists("link"));
	assert_holds("kept/file", "text");
}

TEST(unreadable_and_read_only_directories_are_removed)
{
	/* Modes would not hinder root. */
	if (geteuid() == 0) {
		assert_int_equal(chmod(".", 0777), 0);
		if (seteuid(65534) != 0)
			SKIP("root cannot become another user here");
	}
	assert_int_equal(mkdir("tree", 0700), 0);
	assert_int_equal(mkdir("tree/inner", 0700), 0);
	assert_true(replace("tree/inner/file", "text"));
	assert_int_equal(chmod("tree/inner", 0500), 0);
	assert_int_equal(chmod("tree", 0), 0);
	assert_true(file_remove_tree(AT_FDCWD, "tree"));
	assert_false(path_exists("tree"));
	assert_true(file_remove_tree(AT_FDCWD, "tree"));
	assert_int_equal(seteuid(getuid()), 0);
}

TEST(a_tree_of_any_depth_is_removed)
{
	assert_int_equal(mkdir("tree", 0700), 0);
	for (int i = 0; i < 1500; i++) {
		assert_int_equal(mkdir("above", 0700), 0);
		assert_int_equal(rename("tree", "above/deep-0"), 0); /* a name that removal uses */
		assert_int_equal(rename("above", "tree"), 0);
	}
	assert_true(replace("tree/deep-1", "text"));
	assert_true(file_remove_tree(AT_FDCWD, "tree"));
	assert_false(path_exists("tree"));
}

TEST_MAIN(cmocka_unit_test(replacing_follows_no_link),
	  cmocka_unit_test(a_tree_of_any_depth_is_removed),
	  cmocka_unit_test(a_failed_replacement_leaves_no_draft),
	  cmocka_unit_test(removal_follows_no_link),
	  cmocka_unit_test(unreadable_and_read_only_directories_are_removed))
