client_sources = files(
)

client_needs = [proto, common_json, llhttp]
client = declare_dependency(
  dependencies: client_needs,
  link_with: static_library('client', client_sources, dependencies: client_needs),
)
