daemon_sources += files(
  'batch.c',
  'compaction.c',
  'delegation.c',
  'goal.c',
  'history.c',
  'lifecycle.c',
  'prune.c',
  'replies.c',
  'session.c',
  'system_prompt.c',
  'turn.c',
)
