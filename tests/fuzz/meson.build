# Every build describes these, for the linters. Only one made with clang.ini can link them.
fuzz_main = static_library('fuzz_main', 'fuzz.c', dependencies: daemon, build_by_default: false)

# Target name, and the functions that it stands in for.
fuzz_targets = {
  'broker': [],
  'config': ['inputs_read'],
  'edit': [],
  'git': ['file_read'],
  'http': ['log_line', 'server_forget'],
  'jsonrpc': [],
  'pattern': [],
  'shell': [],
  'stream': ['transfer_header', 'transfer_release', 'transfer_start'],
  'terminal': [],
}
fuzzers = []
foreach name, replaced : fuzz_targets
  link_args = ['-fsanitize=fuzzer']
  foreach function : replaced
    link_args += '-Wl,--wrap=' + function
  endforeach
  fuzzers += executable(
    name,
    name + '.c',
    dependencies: name == 'terminal' ? [terminal, daemon] : [daemon, broker],
    link_whole: fuzz_main,
    link_args: link_args,
    build_by_default: false,
  )
endforeach
alias_target('fuzzers', fuzzers)
