daemon_sources += files(
  'call_routes.c',
  'config_routes.c',
  'connection.c',
  'daemon_routes.c',
  'dispatch.c',
  'event_routes.c',
  'event_stream.c',
  'exec_routes.c',
  'gate_routes.c',
  'handler.c',
  'mcp_routes.c',
  'message.c',
  'page_routes.c',
  'password.c',
  'preflight_routes.c',
  'remote.c',
  'reply.c',
  'request.c',
  'routes.c',
  'sandbox_routes.c',
  'server.c',
  'session_routes.c',
  'tcp.c',
  'turn_routes.c',
  'undo_routes.c',
)

# Each becomes the C string embedded_NAME. The compiler does not report what .incbin reads, so each
# has a target of its own.
foreach file : [
  '../../proto/openapi.json',
  'page/api.js',
  'page/app.js',
  'page/asks.js',
  'page/audit.js',
  'page/dom.js',
  'page/index.html',
  'page/style.css',
  'page/transcript.js',
]
  symbol = 'embedded_' + file.split('/')[-1].underscorify()
  daemon_sources += custom_target(
    input: ['embed.S', file],
    output: symbol + '.o',
    command: [cc.cmd_array(), '-DSYMBOL=' + symbol, '-DFILE="@INPUT1@"', '-c', '@INPUT0@', '-o', '@OUTPUT@'],
  )
endforeach
