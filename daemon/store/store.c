/* Opening and closing the database. */
#include "daemon/store/store.h"

#include "common/path.h"
#include "daemon/store/db.h"

bool store_open(const char *directory, struct err *e)
{
	AUTO(mem) char *path = path_join(directory, "zuno.db");
	room_review(path);
	if (db_connect(path, e) && schema_upgrade(path, e) && disk_open(directory, path, e)) {
		rescue_note_files(directory, path);
		return true;
	}
	/* A database that we could not take is left exactly as it was. */
	disk_abandon();
	return false;
}

void store_close(void)
{
	if (db.connection)
		disk_close();
}
