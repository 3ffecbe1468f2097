daemon_sources = []
subdir('agent')
subdir('authority')
subdir('base')
subdir('call')
subdir('config')
subdir('files')
subdir('format')
subdir('http')
subdir('life')
subdir('lsp')
subdir('mask')
subdir('mcp')
subdir('permission')
subdir('process')
subdir('provider')
subdir('sandbox')
subdir('secrets')
subdir('store')
subdir('tools')
subdir('undo')

daemon_needs = [proto, common_json, common_net, common_privilege, llhttp, nettle, seccomp, sqlite, threads, xml, yaml]
daemon = declare_dependency(
  dependencies: daemon_needs,
  link_with: static_library('daemon', daemon_sources, dependencies: daemon_needs),
)
