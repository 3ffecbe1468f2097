daemon_sources += files(
  'audit.c',
  'db.c',
  'disk.c',
  'events.c',
  'messages.c',
  'requests.c',
  'rescue.c',
  'room.c',
  'schema.c',
  'sessions.c',
  'store.c',
  'sweep.c',
)
