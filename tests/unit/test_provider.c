/* Writing requests and reading errors, with no server. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/provider/failure.h"
#include "daemon/provider/surface.h"

#include <sys/param.h>

static const struct surface *const surfaces[] = { &chat_surface, &responses_surface,
						  &messages_surface };

/* JSON with ' for ". */
static json_object *parse(const char *text)
{
	AUTO(mem) char *copy = xstrdup(text);
	json_object *value = NULL;
	struct err e;
	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';
	ck_assert_msg(json_parse(copy, strlen(copy), &value, &e), "%s", e.msg);
	return value;
}

/* Read as a transfer might, in pieces of any size. */
static json_object *request_of(struct encoder *c)
{
	AUTO(buf) struct buf text = { 0 };
	json_object *request = NULL;
	struct err e;
	for (uint64_t size = encoder_end(c); text.size < size;) {
		size_t piece = 1 + unit_random(size / 8);
		piece = MIN(piece, size - text.size);
		ck_assert(encoder_read(c, buf_reserve(&text, piece), piece, text.size, &e));
		buf_grew(&text, piece);
	}
	ck_assert_msg(json_parse(text.data, text.size, &request, &e), "%s", e.msg);
	return request;
}

static json_object *items_of(json_object *request)
{
	return json_at(request, "messages") ?: json_at(request, "input");
}

#define IMAGE "{'type':'image','mime':'image/png','data':'QQ=='}"
#define TEXT(s) "{'type':'text','text':'" s "'}"
#define CALL(id) "{'type':'call','id':'our_" id "','name':'a.b','input':{},'wire':{'id':'" id "'}}"

/* clang-format off */
static const char every_kind_of_message[] =
	"[{'role':'user','parts':[" TEXT("a") "," IMAGE "," TEXT("b") "]},"
	"{'role':'assistant','parts':[]},"
	"{'role':'assistant','model':'p/m','wire':{'surface':'%s'},"
	"'parts':[" CALL("x") "," CALL("y") "]},"
	"{'role':'tool','callID':'our_x','status':'completed','parts':[" IMAGE "]},"
	"{'role':'tool','callID':'our_y','status':'failed','parts':[" TEXT("no") "]},"
	"{'role':'user','parts':[" TEXT("c") "]}]";
/* clang-format on */

static void assert_encoded(const struct surface *surface, const char *expected)
{
	AUTO(mem) char *text = xformat(every_kind_of_message, surface->name);
	AUTO(json) json_object *history = parse(text);
	AUTO(json) json_object *wanted = parse(expected);
	struct model m = { .name = "p/m", .id = "m", .surface = surface };
	AUTO(encoder) struct encoder c = { .model = &m };
	struct err e;
	encoder_begin(&c, NULL, NULL);
	JSON_EACH (message, history)
		ck_assert(encoder_add(&c, message, &e));
	AUTO(json) json_object *request = request_of(&c);
	ck_assert_msg(json_object_equal(items_of(request), wanted), "%s", json_text(request, NULL));
}

#define URL "'data:image/png;base64,QQ=='"

/* clang-format off */
TEST(chat_puts_the_images_of_results_after_the_last_result)
{
#define CHAT_IMAGE "{'type':'image_url','image_url':{'url':" URL "}}"
	assert_encoded(&chat_surface,
		"[{'role':'user','content':[" TEXT("a") "," CHAT_IMAGE "," TEXT("b") "]},"
		"{'role':'assistant','content':null,'tool_calls':["
		"{'type':'function','id':'x','function':{'name':'a_b','arguments':'{}'}},"
		"{'type':'function','id':'y','function':{'name':'a_b','arguments':'{}'}}]},"
		"{'role':'tool','tool_call_id':'x','content':''},"
		"{'role':'tool','tool_call_id':'y','content':'no'},"
		"{'role':'user','content':[" TEXT("Image from call x:") "," CHAT_IMAGE "]},"
		"{'role':'user','content':'c'}]");
}

TEST(responses_keeps_every_block_in_its_place)
{
#define INPUT_IMAGE "{'type':'input_image','detail':'auto','image_url':" URL "}"
#define INPUT(s) "{'type':'input_text','text':'" s "'}"
	assert_encoded(&responses_surface,
		"[{'type':'message','role':'user','content':["
		INPUT("a") "," INPUT_IMAGE "," INPUT("b") "]},"
		"{'type':'function_call','call_id':'x','name':'a_b','arguments':'{}'},"
		"{'type':'function_call','call_id':'y','name':'a_b','arguments':'{}'},"
		"{'type':'function_call_output','call_id':'x','output':[" INPUT_IMAGE "]},"
		"{'type':'function_call_output','call_id':'y','output':'no'},"
		"{'type':'message','role':'user','content':[" INPUT("c") "]}]");
}

TEST(messages_joins_neighbours_and_marks_the_ends_of_two_requests_for_caching)
{
#define SOURCE "{'type':'image','source':{'type':'base64','media_type':'image/png','data':'QQ=='}}"
#define MARKED(s) "{'type':'text','text':'" s "','cache_control':{'type':'ephemeral'}}"
	assert_encoded(&messages_surface,
		"[{'role':'user','content':[" TEXT("a") "," SOURCE "," MARKED("b") "]},"
		"{'role':'assistant','content':["
		"{'type':'tool_use','id':'x','name':'a_b','input':{}},"
		"{'type':'tool_use','id':'y','name':'a_b','input':{}}]},"
		"{'role':'user','content':["
		"{'type':'tool_result','tool_use_id':'x','content':[" SOURCE "]},"
		"{'type':'tool_result','tool_use_id':'y','content':'no','is_error':true},"
		MARKED("c") "]}]");
}
/* clang-format on */

static const char *const unrepresentable[] = {
	"{'role':'user','parts':[{'type':'audio'}]}",
	"{'role':'user','parts':[{'type':'image','mime':'image/tiff','data':''}]}",
	"{'role':'assistant','parts':[" IMAGE "]}",
	"{'role':'narrator','parts':[]}",
	"{'role':'user','parts':[" TEXT("a") "," IMAGE "," TEXT("b") "]}",
};

TEST_ROWS(what_cannot_be_represented_is_a_typed_error, COUNT(unrepresentable))
{
	struct model m = { .id = "m", .surface = &responses_surface, .single_text_block = true };
	AUTO(encoder) struct encoder c = { .model = &m };
	AUTO(json) json_object *message = parse(unrepresentable[_i]);
	struct err e;
	encoder_begin(&c, NULL, NULL);
	ck_assert(!encoder_add(&c, message, &e));
	ck_assert_int_eq(e.kind, ERR_UNSUPPORTED);
}

TEST_ROWS(a_long_history_leaves_memory_and_reads_back_whole, COUNT(surfaces))
{
	enum { MESSAGES = 40, SIZE = 100000 };
	struct model m = { .name = "p/m", .id = "m", .surface = surfaces[_i] };
	AUTO(encoder) struct encoder c = { .model = &m };
	AUTO(mem) char *text = xalloc(SIZE + 1);
	struct err e;
	host.dirs.data = (char *)unit_scratch();
	encoder_begin(&c, NULL, NULL);
	for (int i = 0; i < MESSAGES; i++) {
		AUTO(json)
		json_object *message = json_strings("role", i % 2 ? "assistant" : "user");
		memset(text, 'A' + i % 26, SIZE);
		json_push(json_set(message, "parts", json_object_new_array()),
			  json_strings("type", "text", "text", text));
		ck_assert(encoder_add(&c, message, &e));
		ck_assert_uint_lt(c.spill.tail.size, 1 << 20);
	}
	AUTO(json) json_object *request = request_of(&c);
	ck_assert_uint_eq(json_count(items_of(request)), MESSAGES);
	JSON_EACH (item, items_of(request)) {
		memset(text, 'A' + (int)item_index % 26, SIZE);
		ck_assert_ptr_nonnull(strstr(json_text(item, NULL), text));
	}
	ck_assert_int_eq(rmdir(host.dirs.data), 0);
}

static const struct {
	int status;
	const char *body;
	enum err_kind kind;
	bool passing;
} errors[] = {
	{ 400, "{'error':{'code':'context_length_exceeded','message':'x'}}", ERR_OVERFLOW, false },
	{ 400, "{'error':{'message':'prompt is too long: 9 tokens > 8 maximum'}}", ERR_OVERFLOW,
	  false },
	{ 400, "{'object':'error','message':'The maximum context length is 8'}", ERR_OVERFLOW,
	  false },
	{ 500, "{'error':{'type':'exceed_context_size_error'}}", ERR_OVERFLOW, false },
	{ 200, "{'type':'error','code':'context_length_exceeded'}", ERR_OVERFLOW, false },
	{ 400, "{'error':{'message':'Your request exceeded model token limit: 8'}}", ERR_OVERFLOW,
	  false },
	{ 400, "{'error':{'message':'prompt token count of 9 exceeds the limit of 8'}}",
	  ERR_OVERFLOW, false },
	{ 200, "{'code':'invalid_prompt','message':'over the context length'}", ERR_OVERFLOW,
	  false },
	{ 200, "{'code':'invalid_prompt','message':'flagged'}", ERR_PROVIDER, false },
	{ 429, "{'error':{'code':'project_spend_limit_exceeded'}}", ERR_PROVIDER, false },
	{ 429, "{'error':{'details':{'error_code':'enforced_spend_limit_reached'}}}", ERR_PROVIDER,
	  false },
	{ 429, "{'error':{'type':'rate_limit_error','code':'slow_down'}}", ERR_PROVIDER, true },
	{ 413, "{}", ERR_OVERFLOW, false },
	{ 429, "{'error':'too many tokens; reduce the length of the messages'}", ERR_PROVIDER,
	  true },
	{ 429, "{'error':{'code':'insufficient_quota'}}", ERR_PROVIDER, false },
	{ 429, "[{'error':{'message':'You exceeded your current quota. Please retry in 9s'}}]",
	  ERR_PROVIDER, true },
	{ 200, "{'error':{'message':'down'},'instructions':'mind the context window'}",
	  ERR_PROVIDER, true },
	{ 529, "{'error':{'type':'overloaded_error'}}", ERR_PROVIDER, true },
	{ 401, "{'error':{'message':'bad key'}}", ERR_PROVIDER, false },
};

TEST_ROWS(an_error_is_told_apart_by_status_and_words, COUNT(errors))
{
	struct model m = { .name = "p/m" };
	AUTO(json) json_object *body = parse(errors[_i].body);
	struct failure f;
	failure_read(&f, &m, errors[_i].status, json_text(body, NULL));
	ck_assert_int_eq(f.err.kind, errors[_i].kind);
	ck_assert_int_eq(f.passing, errors[_i].passing);
}

TEST(an_error_is_one_safe_line_without_the_key)
{
	char *secrets[] = { "sk-secret", NULL };
	struct model m = { .name = "p/m", .secrets = { secrets, 1 } };
	struct failure f;
	failure_read(&f, &m, 403, "{\"error\":{\"message\":\"no\\n\\u001b[2J \\u0073k-secret\"}}");
	ck_assert_str_eq(f.err.msg, "p/m answered 403: no \\x1b[2J [redacted]");
}

TEST(a_wait_is_read_from_either_header)
{
	ck_assert_int_eq(failure_retry_after("250", "9"), 250);
	ck_assert_int_eq(failure_retry_after("soon", "1.5"), 1500);
	ck_assert_int_eq(failure_retry_after(NULL, "Thu, 01 Jan 2015 00:00:00 GMT"), 0);
	ck_assert_int_eq(failure_retry_after(NULL, "Fri, 01 Jan 2500 00:00:00 GMT"), INT32_MAX);
	ck_assert_int_eq(failure_retry_after(NULL, "1e300"), INT32_MAX);
	ck_assert_int_eq(failure_retry_after("nan", "-1"), -1);
	ck_assert_int_eq(failure_retry_after(NULL, NULL), -1);
}
