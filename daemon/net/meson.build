daemon_sources += files(
  'curl_loop.c',
  'libcurl.c',
  'transfer.c',
  'url.c',
)
