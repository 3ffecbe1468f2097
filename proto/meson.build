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

# A target of its own, because the compiler does not report what .incbin reads.
openapi = custom_target(
  input: ['openapi.S', 'openapi.json'],
  output: 'openapi.o',
  command: [cc.cmd_array(), '-DDOCUMENT="@INPUT1@"', '-c', '@INPUT0@', '-o', '@OUTPUT@'],
)
