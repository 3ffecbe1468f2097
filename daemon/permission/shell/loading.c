/* Telling a command that loads a secret file from one that shows, copies or sends it. Masks guard
 * what is printed as it stands, so this has only accidents to catch, and may go by the look of a
 * line. */
#include "daemon/permission/shell/loading.h"

#include "daemon/permission/secret_files.h"

/* What these do with a file of variables takes it out of a mask's reach. Keys and settings they may
 * need for their own work. */
static const char carriers[] = "curl wget http https scp sftp nc ncat socat gh git tar zip 7z gzip "
			       "bzip2 xz zstd openssl base32 basenc";

/* As in `export $(grep -v '^#' .env | xargs)` and `while read line; do ...; done < .env`. */
static bool feeds_variables(const char *line, const struct run *run)
{
	static const char *const leads[] = { "export $(", "export \"$(", "export `",  "env $(",
					     "eval $(",	  "eval \"$(",	 "source <(", ". <(" };
	const char *at = *run->written ? strstr(line, run->written) : NULL;
	for (size_t i = 0; at && i < COUNT(leads); i++) {
		size_t size = strlen(leads[i]);
		if ((size_t)(at - line) >= size && str_after(at - size, leads[i]))
			return true;
	}
	if (strstr(line, "export $(xargs <") || strstr(line, "env $(xargs <"))
		return among("xargs echo", run->program) || !*run->program;
	return !*run->program && strstr(line, "export ") && strstr(line, "read ");
}

bool loading_is(const char *line, const struct run *run, enum access access, const char *path)
{
	const struct secret_file *kind = secret_file_of(path);
	if (access == ACCESS_MAYBE)
		return !among(carriers, run->program) || (kind && kind->format != SECRET_VARIABLES);
	return among("source .", run->program) || feeds_variables(line, run);
}
