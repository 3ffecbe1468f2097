daemon_sources += files(
  'answers.c',
  'documents.c',
  'findings.c',
  'notation.c',
  'server.c',
  'snapshot.c',
  'source.c',
  'visit.c',
)
