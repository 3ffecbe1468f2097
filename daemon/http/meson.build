daemon_sources += files(
  'connection.c',
  'daemon_routes.c',
  'dispatch.c',
  'event_routes.c',
  'message.c',
  'password.c',
  'remote.c',
  'reply.c',
  'request.c',
  'routes.c',
  'sandbox_routes.c',
  'server.c',
  'stream.c',
  'tcp.c',
)
daemon_sources += openapi
