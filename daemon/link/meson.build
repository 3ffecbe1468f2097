daemon_sources += files(
  'broker.c',
  'curl_loop.c',
  'peer.c',
  'tail.c',
  'transfer.c',
)
