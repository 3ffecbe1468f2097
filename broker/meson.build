broker_sources = files(
)

broker_needs = [proto, seccomp, capng]
broker = declare_dependency(
  dependencies: broker_needs,
  link_with: static_library('broker', broker_sources, dependencies: broker_needs),
)
