# The units name /usr/bin, and are installed with the real place of the programs.
bindir = get_option('prefix') / get_option('bindir')
foreach manager, instance : {'system': '@', 'user': ''}
  foreach program : ['zunod', 'zuno-broker']
    foreach kind : ['.service', '.socket']
      unit = program + instance + kind
      configure_file(
        input: manager / unit,
        output: unit,
        command: ['sed', 's|=/usr/bin/|=' + bindir + '/|', '@INPUT@'],
        capture: true,
        install_dir: 'lib/systemd' / manager,
      )
    endforeach
  endforeach
endforeach
