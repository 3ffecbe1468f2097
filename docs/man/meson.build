scdoc = find_program('scdoc', required: false, native: true)
if not scdoc.found() or not meson.can_run_host_binaries()
  subdir_done()
endif

# Page, and its source. The client fills in its own verbs and options.
pages = {
  'zuno.1': custom_target(
    input: 'zuno.1.scd.in',
    output: 'zuno.1.scd',
    command: [zuno, '_manual', '@INPUT@'],
    capture: true,
  ),
  'zunod.8': 'zunod.8.scd',
}
foreach page, source : pages
  custom_target(
    input: source,
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
