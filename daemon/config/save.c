/* Adding a setting to the user's global configuration file. */
#include "daemon/config/save.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/syntax.h"

#include <sys/stat.h>

enum { FILE_MAX = 16 << 20 };

static bool check(const struct buf *content, struct err *e)
{
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *parsed = NULL;
	return syntax_text(buf_str(content), content->size, &text, e) &&
	       jsonc_parse(buf_str(&text), &parsed, e);
}

bool config_save(const char *directory, const char *section, const char *key, const char *value,
		 char **path, struct err *e)
{
	AUTO(mem) char *jsonc = path_join(directory, "zuno.jsonc");
	AUTO(mem)
	char *named = access(jsonc, F_OK) == 0 ? xstrdup(jsonc) : path_join(directory, "zuno.json");
	AUTO(mem) char *real = file_real_path(named);
	AUTO(buf) struct buf before = { 0 };
	AUTO(buf) struct buf after = { 0 };
	struct stat st = { .st_mode = 0600 };
	if (stat(real, &st) == 0 ? !file_read(real, FILE_MAX, &before, e)
				 : !file_make_dirs(directory, 0700, e))
		return false;
	if (!check(&before, e) || !jsonc_add(buf_str(&before), section, key, value, &after, e) ||
	    !check(&after, e))
		return fail_in(e, "%s", named);
	if (!file_replace(real, after.data, after.size, st.st_mode & ALLPERMS, e))
		return false;
	*path = TAKE(named, NULL);
	return true;
}
