daemon_sources += files(
  'broker_process.c',
  'builtin_tools.c',
  'datadir_lock.c',
  'life.c',
  'options.c',
  'seal.c',
  'start.c',
  'systemd.c',
)
