client_sources = files(
  'acp/acp.c',
  'acp/asks.c',
  'acp/blocks.c',
  'acp/calls.c',
  'acp/feed.c',
  'acp/session.c',
  'acp/turn.c',
  'api.c',
  'api_request.c',
  'args.c',
  'ask.c',
  'audit.c',
  'checkpoint.c',
  'complete.c',
  'daemon.c',
  'debug.c',
  'end_signals.c',
  'event.c',
  'exchange.c',
  'exec/exec.c',
  'exec/exec_loop.c',
  'exec/input.c',
  'exec/output.c',
  'exec/question.c',
  'exec/signals.c',
  'exec/terminal.c',
  'help.c',
  'http.c',
  'interactive.c',
  'invocation.c',
  'listing.c',
  'manual.c',
  'mcp/elicit.c',
  'mcp/list.c',
  'mcp/serve.c',
  'run/prompt.c',
  'run/report.c',
  'run/run.c',
  'say.c',
  'serve.c',
  'session/list.c',
  'session/prune.c',
  'session/show.c',
  'stdio/content.c',
  'stdio/relay.c',
  'stdio/server.c',
  'trust.c',
  'turn_filter.c',
  'undo.c',
  'undo_result.c',
  'verbs.c',
  'workspace.c',
)

client_needs = [proto, common_json, llhttp]
client = declare_dependency(
  dependencies: client_needs,
  link_with: static_library('client', client_sources, dependencies: client_needs),
)

subdir('terminal')

data = get_option('datadir')
install_data('shell/zuno.bash', rename: 'zuno', install_dir: data / 'bash-completion/completions')
install_data('shell/zuno.fish', install_dir: data / 'fish/vendor_completions.d')
install_data('shell/_zuno', install_dir: data / 'zsh/vendor-completions')
