/* Recognising a host that forbids namespaces, and naming its repair. */
#include "broker/linux/remedy.h"

#include "common/file.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

static const char *const refusals[] = {
	"Operation not permitted", "Permission denied",
	"No permissions to creat", "namespace",
	"Read-only file system",   "No space left on device",
};

/* Settings that forbid user namespaces when they have this value. */
static const struct {
	const char *path, *value, *remedy;
} settings[] = {
	{ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n",
	  "AppArmor restricts unprivileged user namespaces here, as on Ubuntu 24.04. Review and "
	  "load the profile made for bubblewrap: `sudo apt-get install apparmor-profiles && sudo "
	  "install -o root -g root -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict "
	  "/etc/apparmor.d/bwrap-userns-restrict && sudo /usr/sbin/apparmor_parser -r "
	  "/etc/apparmor.d/bwrap-userns-restrict`. If that is not enough, `sudo journalctl -k -g "
	  "'apparmor=\"DENIED\"'` shows what was refused. Leave the restriction itself on, and do "
	  "not make bwrap setuid." },
	{ "/proc/sys/kernel/unprivileged_userns_clone", "0\n",
	  "This kernel has unprivileged user namespaces turned off. An administrator can set the "
	  "sysctl kernel.unprivileged_userns_clone to 1." },
	{ "/proc/sys/user/max_user_namespaces", "0\n",
	  "No user namespace is allowed here. An administrator can raise the sysctl "
	  "user.max_user_namespaces above 0, on the host or in the container's runtime." },
	{ "/proc/sys/user/max_net_namespaces", "0\n",
	  "No network namespace is allowed here. An administrator can raise the sysctl "
	  "user.max_net_namespaces above 0." },
};

static const char *const container_marks[] = {
	"/.dockerenv",
	"/run/.containerenv",
	"/run/systemd/container",
	"/run/secrets/kubernetes.io",
};

static bool in_container(void)
{
	for (size_t i = 0; i < COUNT(container_marks); i++)
		if (access(container_marks[i], F_OK) == 0)
			return true;
	return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

static void add_remedies(struct strv *remedies)
{
	for (size_t i = 0; i < COUNT(settings); i++) {
		AUTO(buf) struct buf value = { 0 };
		struct err ignored;
		if (file_read(settings[i].path, 64, &value, &ignored) &&
		    str_eq(buf_str(&value), settings[i].value))
			strv_add(remedies, settings[i].remedy);
	}
	if (in_container() || !remedies->count)
		strv_add(
			remedies,
			"A container or another outer sandbox can forbid namespaces, and a newer "
			"bubblewrap does not change that. Have its runtime allow nested user, "
			"mount, PID and network namespaces and a fresh /proc (its seccomp, AppArmor "
			"or SELinux, and masked-path settings; not --privileged), or run Zuno in a "
			"virtual machine.");
}

bool remedy_find(const char *complaint, struct strv *remedies)
{
	if (!str_after(complaint, "bwrap: ") || strstr(complaint, "execvp"))
		return false;
	for (size_t i = 0; i < COUNT(refusals); i++) {
		if (strstr(complaint, refusals[i])) {
			add_remedies(remedies);
			return true;
		}
	}
	return false;
}
