subdir('fuzz')

executable('gate_time', 'bench/gate_time.c', dependencies: daemon, build_by_default: false)

check = dependency('check', required: false)
if not check.found()
  subdir_done()
endif

unit_main = static_library(
  'unit_main',
  'unit/unit.c',
  dependencies: [common, check],
  build_by_default: false,
)

# Suite name, and the library that it tests.
suites = {
  'common': common_json,
  'channel': proto,
  'authority': daemon,
  'message': daemon,
  'command': proto,
  'mount_plan': broker,
  'launcher': broker,
  'proxy': broker,
  'credentials': daemon,
  'git_files': daemon,
  'resolver': daemon,
  'config': daemon,
  'config_docs': daemon,
  'config_save': daemon,
  'config_trust': daemon,
  'config_work': daemon,
  'contract': daemon,
  'acp': [client, daemon],
  'client': client,
  'edit': daemon,
  'jsonrpc': common_json,
  'lsp': daemon,
  'model': daemon,
  'provider': daemon,
  'rules': daemon,
  'secrets': daemon,
  'settings': daemon,
  'shell_gate': daemon,
  'shell_syntax': daemon,
  'sse': common,
  'terminal': [terminal, daemon],
  'tightening': daemon,
  'transfer': daemon,
  'undo': daemon,
}
foreach name, library : suites
  program = executable(
    'test_' + name,
    'unit/test_@0@.c'.format(name),
    dependencies: [library, check],
    link_with: unit_main,
    build_by_default: false,
  )
  test(name, program, suite: 'unit', timeout: 300, workdir: meson.current_source_dir())
endforeach

test(
  'e2e',
  find_program('pytest-3', 'pytest', required: false, disabler: true),
  args: ['-q', meson.current_source_dir() / 'e2e'],
  env: {'ZUNO_BIN': meson.project_build_root()},
  depends: [zuno, zuno_terminal, zunod, zuno_broker],
  suite: 'e2e',
  timeout: 3600,
)
