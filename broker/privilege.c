/* Giving up privilege for good. */
#include "broker/privilege.h"

#include <cap-ng.h>
#include <sys/prctl.h>

bool privilege_drop(struct err *e)
{
	capng_clear(CAPNG_SELECT_BOTH);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || capng_apply(CAPNG_SELECT_CAPS) < 0)
		return fail(e, ERR_IO, errno, "cannot drop privileges");
	return true;
}
