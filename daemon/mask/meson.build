daemon_sources += files(
  'forms.c',
  'mask.c',
  'private_keys.c',
  'restore.c',
  'spans.c',
  'values.c',
  'variables.c',
)
