/* Carrying the daemon's requests for the user to the peer, and the answers back. */
#include "client/stdio/relay.h"

#include "client/say.h"
#include "common/mem.h"

struct relayed {
	struct relay *relay;
	const struct relay_form *form;
	json_object *request;
	int64_t call;
	LIST_ENTRY(relayed) link;
};

static void relayed_free(struct relayed *r)
{
	LIST_REMOVE(r, link);
	drop_json(&r->request);
	free(r);
}

static void take_back(struct relayed *r)
{
	jsonrpc_cancel(r->relay->server->rpc, r->call);
	relayed_free(r);
}

static void reply(struct relay *r, const char *kind, json_object *request, json_object *take_body)
{
	AUTO(json) json_object *body = take_body ?: json_strings("reply", "reject");
	AUTO(mem) char *route = xformat("/%s/%s/reply", kind, json_str(request, "id"));
	const char *root = json_str(request, "rootID");
	struct err e;
	/* Not found: another client answered first. */
	if (!api_session_call(&r->server->api, root, "POST", route, body, NULL, &e) &&
	    e.kind != ERR_NOT_FOUND)
		say("cannot pass the user's answer on: %s", e.msg);
}

static void relayed_on_answer(void *data, json_object *result, const struct jsonrpc_error *error)
{
	struct relayed *r = data;
	AUTO(mem)
	char *why = error ? xformat("they could not be asked: %.500s", error->message) : NULL;
	reply(r->relay, r->form->kind, r->request,
	      error ? json_strings("reply", "reject", "message", why)
		    : r->form->read(r->request, result));
	relayed_free(r);
}

void relay_ask(struct relay *r, const struct relay_form *form, json_object *request,
	       json_object *take_params)
{
	struct relayed *asked = NEW(struct relayed);
	*asked = (struct relayed){ .relay = r, .form = form, .request = json_object_get(request) };
	LIST_INSERT_HEAD(&r->open, asked, link);
	asked->call = jsonrpc_call(r->server->rpc, form->method, take_params, 0, relayed_on_answer,
				   asked);
}

void relay_decline(struct relay *r, const char *kind, json_object *request)
{
	reply(r, kind, request, NULL);
}

void relay_follow(struct relay *r, const struct session_event *ev)
{
	if (ev->kind != EVENT_REPLIED && ev->kind != EVENT_ABANDONED)
		return;
	struct relayed *asked;
	LIST_FOREACH (asked, &r->open, link)
		if (str_eq(json_str(asked->request, "id"), json_str(ev->data, "id")))
			break;
	if (asked)
		take_back(asked);
}

void drop_relay(struct relay *r)
{
	for (struct relayed *asked = LIST_FIRST(&r->open), *next; asked; asked = next) {
		next = LIST_NEXT(asked, link);
		take_back(asked);
	}
}

/* An empty object is the older way to say so. */
bool relay_has_forms(json_object *elicitation)
{
	return json_object_is_type(elicitation, json_type_object) &&
	       (json_at(elicitation, "form") || !json_first_member(elicitation));
}

json_object *relay_new_form(const char *message, json_object **properties)
{
	json_object *params = json_strings("mode", "form", "message", message);
	json_object *schema = json_set(params, "requestedSchema", json_strings("type", "object"));
	*properties = json_set(schema, "properties", json_object_new_object());
	return params;
}
