daemon_sources += files(
  'path_rules.c',
  'pattern.c',
  'rules.c',
  'shell/judge.c',
  'verdict.c',
)
