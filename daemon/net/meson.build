daemon_sources += files(
  'curl_loop.c',
  'transfer.c',
  'url.c',
)
