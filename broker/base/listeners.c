/* Asking the kernel which Unix sockets listen in this network namespace. */
#include "broker/base/listeners.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

/* Device numbers come in the kernel's own form. */
enum { MINOR_BITS = 20, REPLY_SIZE = 32 << 10 };

static bool attribute_matches(const struct rtattr *a, const struct listener_query *q)
{
	struct unix_diag_vfs file;
	if (q->name)
		return a->rta_type == UNIX_DIAG_NAME && RTA_PAYLOAD(a) == q->name_size &&
		       memcmp(RTA_DATA(a), q->name, q->name_size) == 0;
	if (a->rta_type != UNIX_DIAG_VFS || RTA_PAYLOAD(a) < sizeof(file))
		return false;
	memcpy(&file, RTA_DATA(a), sizeof(file));
	return file.udiag_vfs_ino == (uint32_t)q->inode &&
	       file.udiag_vfs_dev == (major(q->device) << MINOR_BITS | minor(q->device));
}

static uint32_t match(const struct nlmsghdr *header, const struct listener_query *q)
{
	const struct unix_diag_msg *listener = NLMSG_DATA(header);
	int left = header->nlmsg_len - NLMSG_LENGTH(sizeof(*listener));
	if (left < 0 || listener->udiag_type != q->type)
		return 0;
	for (const struct rtattr *a = (const void *)(listener + 1); RTA_OK(a, left);
	     a = RTA_NEXT(a, left))
		if (attribute_matches(a, q))
			return listener->udiag_ino;
	return 0;
}

/* False if the kernel gave no proper answer. */
static bool search(const struct listener_query *q, uint32_t states, uint32_t *found)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .sdiag_family = AF_UNIX,
		  .udiag_states = states,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS },
	};
	AUTO(fd) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
		return false;
	struct nlmsghdr reply[REPLY_SIZE / sizeof(struct nlmsghdr)];
	for (ssize_t left; (left = recv(fd, reply, sizeof(reply), 0)) > 0;) {
		for (const struct nlmsghdr *h = reply; NLMSG_OK(h, left); h = NLMSG_NEXT(h, left)) {
			if (h->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return h->nlmsg_type == NLMSG_DONE;
			if ((*found = match(h, q)))
				return true;
		}
	}
	return false;
}

uint32_t listeners_find(const struct listener_query *q)
{
	uint32_t found = 0;
	search(q, 1 << TCP_LISTEN, &found);
	return found;
}

bool listeners_are_visible(void)
{
	uint32_t found;
	return search(&(struct listener_query){ 0 }, 0, &found);
}
