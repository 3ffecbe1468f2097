broker_sources = files(
  'arguments.c',
  'ceiling.c',
  'child.c',
  'filter.c',
  'ground.c',
  'job.c',
  'landlock.c',
  'launcher.c',
  'mounts.c',
  'peer.c',
  'plan.c',
  'privilege.c',
  'probe.c',
  'remedy.c',
  'sandbox.c',
  'server.c',
  'setup.c',
  'spares.c',
  'stage/command.c',
  'stage/stage.c',
  'stage/streams.c',
  'stage/view.c',
  'survey.c',
  'tree.c',
)

broker_needs = [proto, seccomp, capng, threads]
broker = declare_dependency(
  dependencies: broker_needs,
  link_with: static_library('broker', broker_sources, dependencies: broker_needs),
)
