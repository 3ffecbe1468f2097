daemon_sources = files(
  'digest.c',
  'drafts.c',
  'file_clock.c',
  'file_names.c',
  'host.c',
  'library.c',
)
subdir('agent')
subdir('config')
subdir('edit')
subdir('gate')
subdir('http')
subdir('life')
subdir('link')
subdir('lsp')
subdir('mcp')
subdir('provider')
subdir('secrets')
subdir('store')
subdir('tools')
subdir('undo')

daemon_needs = [proto, common_json, common_privilege, curl, llhttp, nettle, seccomp, sqlite, threads, xml, yaml]
daemon = declare_dependency(
  dependencies: daemon_needs,
  link_with: static_library('daemon', daemon_sources, dependencies: daemon_needs),
)
