/* The directories in which servers of the host keep their data. */
#include "daemon/sandbox/live_servers.h"

#include "common/file.h"
#include "common/link_walk.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/sandbox/lock_holder.h"
#include "daemon/sandbox/policy.h"

#include <fnmatch.h>

/* Files that hold a server's pid. Any other `*.pid` counts only beside a database's files, since
 * it may as well lie among sources. */
static const char *const pid_files[] = {
	"postmaster.pid",  "mongod.lock",   "mongo*.pid",	  "mysql*.pid",
	"mariadb*.pid",	   "redis*.pid",    "valkey*.pid",	  "keydb*.pid",
	"clickhouse*.pid", "cassandra.pid", "elasticsearch*.pid", "opensearch*.pid",
	"couchdb.pid",	   "influxd.pid",   "neo4j.pid",	  "zookeeper_server.pid",
	"etcd.pid",	   "rabbit*.pid",   "cockroach.pid",	  NULL,
};

/* Files that are locked through the kernel: by MySQL, MariaDB, Elasticsearch, Neo4j, and by all
 * that is built on LevelDB or RocksDB. */
static const char *const locked_files[] = { "ibdata1",	 "aria_log_control",
					    "node.lock", "store_lock",
					    "LOCK",	 NULL };

/* These show that a directory is a database's and nothing else. */
static const char *const data_signs[] = { "PG_VERSION", "ibdata1", "aria_log_control", "WiredTiger",
					  NULL };
/* Redis leaves these wherever it is started. */
static const char *const weak_signs[] = { "dump.rdb", "appendonly.aof", "appendonlydir", NULL };

static bool matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (**patterns == *name && fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

static bool holds_any(const char *directory, const char *const *names)
{
	for (; *names; names++) {
		AUTO(mem) char *path = path_join(directory, *names);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

static bool holds_data(const char *directory)
{
	return holds_any(directory, data_signs) || holds_any(directory, weak_signs);
}

bool servers_may_lock_with(const char *name)
{
	return str_ends(name, ".pid") || matches(pid_files, name) || matches(locked_files, name);
}

/* Appends the directory in which a process works, if that is under one of the roots. The link is
 * only read, since following it could lead to another workspace's dead mount. */
static void add_working_directory(pid_t pid, const struct strv *roots, struct strv *out)
{
	AUTO(mem) char *link = xformat("/proc/%d/cwd", pid);
	AUTO(mem) char *directory = pid > 0 ? link_read(link) : NULL;
	if (directory && policy_covers(roots, directory))
		strv_add_once(out, directory);
}

void servers_find_locks(const struct strv *roots, struct strv *out)
{
	AUTO(strv) struct strv processes = { 0 }, directories = { 0 };
	file_list("/proc", &processes);
	STRV_EACH (pid, &processes)
		add_working_directory((pid_t)strtol(pid, NULL, 10), roots, &directories);
	STRV_EACH (directory, &directories) {
		AUTO(strv) struct strv names = { 0 };
		AUTO(mem) char *lock = path_join(directory, pid_files[0]);
		if (access(lock, F_OK) == 0 || holds_data(directory))
			file_list(directory, &names);
		STRV_EACH (name, &names) {
			AUTO(mem) char *path = path_join(directory, name);
			if (servers_may_lock_with(name))
				strv_add_once(out, path);
		}
	}
}

/* A pid file at the top of a project must not make all of it read-only, unless it is a database. */
static bool may_close(const char *directory, const struct strv *roots)
{
	return !strv_has(roots, directory) || holds_any(directory, data_signs);
}

char *servers_judge_lock(const char *path, const struct strv *roots, struct strv *places)
{
	const char *name = path_name(path);
	AUTO(mem) char *directory = path_parent(path);
	struct lock_holder holder = { 0 };
	if (matches(locked_files, name))
		holder = lock_holder_by_kernel(path);
	else if (matches(pid_files, name) || holds_data(directory))
		holder = lock_holder_by_pid(path);
	if (!holder.pid)
		return NULL;
	strv_add(places, may_close(directory, roots) ? directory : path);

	/* The pid file may lie apart from the data, which is where the server works. */
	AUTO(strv) struct strv works_in = { 0 };
	add_working_directory(holder.pid, roots, &works_in);
	STRV_EACH (work, &works_in)
		if (may_close(work, roots) && holds_data(work))
			strv_add_once(places, work);

	AUTO(buf) struct buf program = { 0 };
	text_add_visible(&program, holder.name, strlen(holder.name), "");
	return xformat("is read-only while %s (pid %d) runs outside the sandbox and holds %s; the "
		       "user can stop that server, or a command can use another directory",
		       buf_str(&program), holder.pid, path);
}
