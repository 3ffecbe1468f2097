daemon_sources += files(
  'diff.c',
  'hunks.c',
  'lines.c',
  'nearest.c',
  'patch.c',
  'replace.c',
  'splice.c',
)
