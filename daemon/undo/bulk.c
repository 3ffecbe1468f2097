/* Directories that are not worth a checkpoint. */
#include "daemon/undo/bulk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>

enum { DEPTH_MAX = 100 };

/* clang-format off */
static const char *const rebuildable_names[] = {
	/* Dependencies. */
	"node_modules", "bower_components", "jspm_packages", ".pnpm-store", "vendor", "Pods",
	"Carthage", "deps", "_deps", "venv", ".venv", "site-packages", "__pypackages__", ".eggs",
	".tox", ".nox", ".pixi", ".direnv", ".terraform", "elm-stuff", "_opam", "vcpkg_installed",
	"lua_modules",
	/* Build output. */
	"build", "_build", ".build", "builddir", "build[-_.]*", "cmake-build-*", "CMakeFiles", "dist",
	"dist-newstyle", "out", "target", "bin", "obj", "_site", "zig-out", "DerivedData", "*.egg-info",
	"*.dSYM", ".deps", ".libs", ".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".angular",
	".docusaurus", ".expo", ".dart_tool", ".stack-work", "storybook-static", "coverage", "htmlcov",
	".nyc_output",
	/* Caches. */
	"cache", ".cache", "*[-_.]cache", "__pycache__", ".ccache", ".gradle", ".turbo", ".vite", ".nx",
	".hypothesis", ".bloop", ".metals", ".elixir_ls",
};

/* A tagged cache, a Python or conda environment, and the build directories of CMake and Ninja. */
static const char *const markers[] = {
	"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", "build.ninja",
};
/* clang-format on */

bool bulk_is_rebuildable_name(const char *name)
{
	for (size_t i = 0; i < COUNT(rebuildable_names); i++)
		if (fnmatch(rebuildable_names[i], name, 0) == 0)
			return true;
	return false;
}

bool bulk_has_rebuildable_marker(const struct strv *names)
{
	for (size_t i = 0; i < COUNT(markers); i++)
		if (strv_has_sorted(names, markers[i]))
			return true;
	return false;
}

static size_t count_below(int directory, const char *name, size_t limit, int depth)
{
	AUTO(fd) int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd >= 0 && depth < DEPTH_MAX ? fdopendir(fd) : NULL;
	if (!listing)
		return 0;
	fd = -1;
	size_t count = 0;
	for (const struct dirent *entry; count <= limit && (entry = readdir(listing));) {
		const char *child = entry->d_name;
		if (str_eq(child, ".") || str_eq(child, "..") || str_eq(child, ".git"))
			continue;
		bool may_be_directory = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
		if (++count <= limit && may_be_directory && !bulk_is_rebuildable_name(child))
			count += count_below(dirfd(listing), child, limit - count, depth + 1);
	}
	closedir(listing);
	return count;
}

size_t bulk_count(int directory, const char *name, size_t limit)
{
	return count_below(directory, name, limit, 0);
}
