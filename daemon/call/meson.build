daemon_sources += files(
  'approval.c',
  'ask_wording.c',
  'background.c',
  'call.c',
  'file_changes.c',
  'pending_request.c',
  'permission_report.c',
  'record.c',
  'standing_answers.c',
  'tool.c',
)
