daemon_sources += files(
  'invocation.c',
)
