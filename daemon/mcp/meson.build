daemon_sources += files(
  'catalog.c',
  'content.c',
  'http.c',
  'pool.c',
  'request.c',
  'server.c',
)
