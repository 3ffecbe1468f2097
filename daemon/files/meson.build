daemon_sources += files(
  'change.c',
  'commit.c',
  'commit_journal.c',
  'commit_recovery.c',
  'commit_step.c',
  'formatting.c',
  'grep_hits.c',
  'grep_verify.c',
  'instructions.c',
  'path_walk.c',
  'pinned.c',
  'seen.c',
)
