daemon_sources += files(
  'answers.c',
  'diagnostics.c',
  'documents.c',
  'encoding.c',
  'findings.c',
  'lease.c',
  'server.c',
  'snapshot.c',
  'source.c',
)
