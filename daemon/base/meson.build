daemon_sources += files(
  'digest.c',
  'drafts.c',
  'file_clock.c',
  'file_names.c',
  'handles.c',
  'host.c',
  'lane.c',
  'library.c',
)
