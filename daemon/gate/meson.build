daemon_sources += files(
)
