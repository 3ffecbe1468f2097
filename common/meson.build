common = declare_dependency(
  include_directories: root,
  dependencies: [uv, unistring],
  link_with: static_library(
    'common',
    'address.c',
    'buf.c',
    'byte_stream.c',
    'defer.c',
    'dirs.c',
    'draft.c',
    'err.c',
    'file.c',
    'framed.c',
    'id.c',
    'launch.c',
    'link_walk.c',
    'lock.c',
    'log.c',
    'mem.c',
    'notify.c',
    'own_program.c',
    'path.c',
    'proc.c',
    'rlimits.c',
    'sse.c',
    'strv.c',
    'text.c',
    'unix_socket.c',
    include_directories: root,
    dependencies: [uv, unistring],
  ),
)

# Apart, because the broker reads no JSON.
common_json = declare_dependency(
  dependencies: [common, jsonc, nettle],
  link_with: static_library(
    'common_json',
    'image.c',
    'json.c',
    'jsonrpc.c',
    dependencies: [common, jsonc, nettle],
  ),
)

# Apart, because the client has none to drop.
common_privilege = declare_dependency(
  dependencies: [common, capng],
  link_with: static_library('common_privilege', 'privilege.c', dependencies: [common, capng]),
)
