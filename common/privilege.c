/* Giving up privilege for good. */
#include "common/privilege.h"

#include <cap-ng.h>
#include <sys/prctl.h>

bool privilege_drop(struct err *e)
{
	/* Only a holder of CAP_SETPCAP can empty the bounding set. Any other process need not,
	 * since no_new_privs keeps it from gaining capabilities. */
	bool privileged = capng_have_capability(CAPNG_EFFECTIVE, CAP_SETPCAP);
	capng_clear(CAPNG_SELECT_BOTH);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    capng_apply(privileged ? CAPNG_SELECT_BOTH : CAPNG_SELECT_CAPS) < 0)
		return fail(e, ERR_IO, errno, "cannot drop privileges");
	return true;
}
