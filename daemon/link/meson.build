daemon_sources += files(
  'broker.c',
  'curl_loop.c',
  'feed.c',
  'libcurl.c',
  'peer.c',
  'tail.c',
  'tap.c',
  'transfer.c',
  'url.c',
)
