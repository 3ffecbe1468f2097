project(
  'zuno',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DZUNO_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wformat=2',
  '-Wno-format-nonliteral',
  '-Wmissing-prototypes',
  '-fstack-protector-strong',
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')
root = include_directories('.')

capng = dependency('libcap-ng')
curl = dependency('libcurl', version: '>=7.87')
jsonc = dependency('json-c')
nettle = dependency('nettle')
seccomp = dependency('libseccomp')
sqlite = dependency('sqlite3', version: '>=3.38')
threads = dependency('threads')
unistring = cc.find_library('unistring', has_headers: ['unistr.h'])
uv = dependency('libuv')
yaml = dependency('yaml-0.1')

# Headers only: the daemon loads libxml2 when it first needs it, through daemon/base/library.h.
xml = dependency('libxml-2.0').partial_dependency(compile_args: true, includes: true)

llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  # Debian 12 ships llhttp as sources, in node-llhttp.
  llhttp_args = ['-isystem', '/usr/share/include/llhttp', '-DLLHTTP_STRICT_MODE=1']
  llhttp = declare_dependency(
    compile_args: llhttp_args,
    link_with: static_library(
      'llhttp',
      '/usr/share/llhttp/api.c',
      '/usr/share/llhttp/http.c',
      '/usr/share/llhttp/llhttp.c',
      c_args: llhttp_args + ['-w'],
    ),
  )
endif

subdir('common')
subdir('common/net')
subdir('proto')
subdir('broker')
subdir('daemon')
subdir('client')

# The programs find each other as siblings, in the build directory as under a prefix.
zuno = executable('zuno', 'client/main.c', dependencies: client, install: true)
zuno_terminal = executable(
  'zuno-terminal',
  'client/terminal/main.c',
  dependencies: terminal,
  install: true,
)
zunod = executable('zunod', 'daemon/main.c', dependencies: daemon, install: true)
zuno_broker = executable('zuno-broker', 'broker/main.c', dependencies: broker, install: true)

subdir('docs/man')
subdir('systemd')
subdir('tests')
