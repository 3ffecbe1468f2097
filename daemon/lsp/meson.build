daemon_sources += files(
  'answers.c',
  'diagnostics.c',
  'documents.c',
  'findings.c',
  'notation.c',
  'server.c',
  'snapshot.c',
  'source.c',
  'visit.c',
)
