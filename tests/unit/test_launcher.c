/* Which launchers, and which directories above them, are trusted. */
#include "tests/unit/unit.h"

#include "broker/linux/launcher.h"

static const struct {
	uid_t owner;
	mode_t mode;
	bool is_launcher, file_capabilities;
	const char *fault;
} files[] = {
	{ 0, S_IFREG | 0755, true, false, NULL },
	{ 0, S_IFDIR | 0755, false, false, NULL },
	{ 0, S_IFDIR | 02755, false, false, NULL },
	{ 1000, S_IFREG | 0755, true, false, "is not owned by root" },
	{ 65534, S_IFDIR | 0755, false, false, "is not owned by root" },
	{ 0, S_IFREG | 0775, true, false, "is group- or world-writable" },
	{ 0, S_IFDIR | 01757, false, false, "is group- or world-writable" },
	{ 0, S_IFREG | 04755, true, false, "has a setuid, setgid or sticky bit" },
	{ 0, S_IFREG | 02755, true, false, "has a setuid, setgid or sticky bit" },
	{ 0, S_IFREG | 0755, true, true, "has file capabilities" },
	{ 0, S_IFREG | 0644, true, false, "is not executable" },
	{ 0, S_IFDIR | 0755, true, false, "is not a regular file" },
	{ 0, S_IFREG | 0755, false, false, "is not a directory" },
};

TEST_ROWS(only_what_root_alone_controls_is_trusted, COUNT(files))
{
	struct stat st = { .st_uid = files[_i].owner, .st_mode = files[_i].mode };
	ck_assert_pstr_eq(launcher_fault(&st, files[_i].is_launcher, files[_i].file_capabilities),
			  files[_i].fault);
}
