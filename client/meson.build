client_sources = files(
  'api.c',
  'api_request.c',
  'args.c',
  'ask.c',
  'daemon.c',
  'debug.c',
  'exchange.c',
  'exec/exec.c',
  'exec/input.c',
  'exec/job.c',
  'exec/output.c',
  'exec/question.c',
  'exec/signals.c',
  'exec/terminal.c',
  'help.c',
  'http.c',
  'invocation.c',
  'run/prompt.c',
  'run/report.c',
  'run/run.c',
  'say.c',
  'serve.c',
  'verbs.c',
  'workspace.c',
)

client_needs = [proto, common_json, llhttp]
client = declare_dependency(
  dependencies: client_needs,
  link_with: static_library('client', client_sources, dependencies: client_needs),
)
