daemon_sources += files(
  'broker.c',
)
