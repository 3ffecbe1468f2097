# Apart from the rest of common/, because `zuno` and the broker do not load libcurl.
common_net = declare_dependency(
  dependencies: [common, curl],
  link_with: static_library('common_net', 'curl_loop.c', 'transfer.c', 'url.c', dependencies: [common, curl]),
)
