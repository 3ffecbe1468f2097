proto = declare_dependency(
  dependencies: common,
  link_with: static_library(
    'proto',
    'channel.c',
    'wire.c',
    dependencies: common,
  ),
)
