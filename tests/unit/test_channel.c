/* Frames and the values inside them. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "proto/channel.h"
#include "proto/wire.h"

#include <sys/socket.h>
#include <uv.h>

struct reader {
	struct channel *channel;
	size_t frames, bytes, fds;
	const char *problem;
};

static void reader_on_frame(void *data, struct frame *f)
{
	struct reader *r = data;
	ck_assert_uint_eq(f->id, r->frames++);
	ck_assert_uint_eq(f->fd_count, f->type);
	r->bytes += f->size;
	r->fds += f->fd_count;
	if (r->frames == 100)
		uv_stop(uv_default_loop());
}

static void reader_on_end(void *data, const char *problem)
{
	struct reader *r = data;
	r->problem = problem;
	channel_close(r->channel);
}

static const struct channel_ops ops = { .on_frame = reader_on_frame, .on_end = reader_on_end };

TEST(frames_arrive_in_order_with_their_descriptors)
{
	int pair[2];
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	struct reader reader = { 0 }, sent = { 0 };
	reader.channel = channel_start(pair[0], &ops, &reader);
	sent.channel = channel_start(pair[1], &ops, &sent);
	AUTO(mem) char *payload = xalloc(1 << 20);
	for (uint32_t id = 0; id < 100; id++) {
		struct frame f = { .id = id, .data = payload, .size = unit_random(1 << (id % 21)) };
		f.type = unit_random(FRAME_FDS_MAX + 1);
		while (f.fd_count < f.type)
			f.fds[f.fd_count++] = dup(STDERR_FILENO);
		sent.bytes += f.size;
		sent.fds += f.fd_count;
		channel_send(sent.channel, &f);
	}
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_uint_eq(reader.bytes, sent.bytes);
	ck_assert_uint_eq(reader.fds, sent.fds);
	channel_close(sent.channel);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_ptr_null(reader.problem);
}

TEST(an_oversized_frame_ends_the_channel)
{
	int pair[2];
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	struct reader reader = { 0 };
	reader.channel = channel_start(pair[0], &ops, &reader);
	ck_assert_int_eq(write(pair[1], "\xff\xff\xff\x7f............", 16), 16);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_str_eq(reader.problem, "a frame is over the size limit");
}

TEST(a_list_cut_anywhere_is_bad)
{
	AUTO(strv) struct strv list = { 0 };
	AUTO(buf) struct buf bytes = { 0 };
	strv_extend(&list, (char *[]){ "one", "", "\xff", NULL });
	wire_put_strv(&bytes, &list);
	for (size_t size = 0; size <= bytes.size; size++) {
		AUTO(strv) struct strv got = { 0 };
		struct wire w = { .at = bytes.data, .left = size };
		wire_get_strv(&w, &got);
		ck_assert_int_eq(wire_done(&w), size == bytes.size);
	}
}
