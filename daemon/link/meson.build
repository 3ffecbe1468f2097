daemon_sources += files(
  'broker.c',
  'curl_loop.c',
  'transfer.c',
)
