daemon_sources += files(
  'attempt.c',
  'chat.c',
  'conversation.c',
  'encoder.c',
  'failure.c',
  'messages.c',
  'model.c',
  'parts.c',
  'reply.c',
  'responses.c',
  'spill.c',
)
