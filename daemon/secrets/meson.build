daemon_sources += files(
  'finder.c',
  'forms.c',
  'mask.c',
  'parse.c',
  'private_keys.c',
  'restore.c',
  'secrets.c',
  'sources.c',
  'spans.c',
  'tracked.c',
  'values.c',
)
