daemon_sources += files(
  'broker_process.c',
  'life.c',
  'options.c',
  'residence.c',
  'seal.c',
  'start.c',
  'systemd.c',
)
