proto = declare_dependency(
  dependencies: common,
  link_with: static_library(
    'proto',
    'broker.c',
    'channel.c',
    'command.c',
    'wire.c',
    dependencies: common,
  ),
)
