daemon_sources += files(
  'authority.c',
  'contract.c',
  'product_agent_verdict.c',
  'untrusted_rules.c',
)
