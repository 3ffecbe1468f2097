/* The configured programs that serve files by their names. */
#include "daemon/config/programs.h"

#include "common/path.h"

/* `.c` and `c` both mean an ending, and either may be a whole name, as `Makefile` is. */
static bool has_extension(const char *name, const char *extension)
{
	if (!str_ends(name, extension))
		return false;
	size_t stem = strlen(name) - strlen(extension);
	return *extension == '.' || !stem || name[stem - 1] == '.';
}

bool program_serves(const struct program *p, const char *path)
{
	json_object *extensions = json_at(p->entry, "extensions");
	if (config_entry_is_off(p->entry))
		return false;
	JSON_EACH (extension, path ? extensions : NULL)
		if (has_extension(path_name(path), json_object_get_string(extension)))
			return true;
	return !path || !extensions;
}

struct program program_for(const struct config *c, const char *key, const char *path)
{
	JSON_MEMBERS (name, entry, config_get(c, key)) {
		struct program p = { name, entry };
		if (program_serves(&p, path))
			return p;
	}
	return (struct program){ 0 };
}
