daemon_sources += files(
  'finder.c',
  'parse.c',
  'secrets.c',
  'sources.c',
  'tracked.c',
)
