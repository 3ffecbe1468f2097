zunod(8)

# NAME

zunod, zuno-broker - the daemon behind zuno, and its launcher of commands

# DESCRIPTION

*zunod* holds the sessions, judges each call, talks to models and serves the
HTTP API. After start-up it can neither start a process nor make a namespace.
*zuno-broker* does that for it: it checks each request again, builds the sandbox
with *bwrap*(1), and ends a command's whole process tree with the command.

Neither is usually run by hand. *zuno*(1) starts both on demand, *zuno serve*
runs them in the foreground with a TCP listener, and the systemd units start them
by socket activation. Zuno's programs must all be in one directory.

One daemon owns one data directory. *zuno daemon status* shows it, and *zuno
daemon stop* or SIGTERM ends it with everything that it runs.

# OPTIONS

*--serve* [*--hostname* _HOST_] [*--port* _PORT_]
	Also listen on TCP, as *zuno serve* does. Sockets that systemd passes are
	served without this.

*--broker-socket* _PATH_
	Use the broker that listens there, and start none.

*--confined-only*, *--root* _DIRECTORY_
	Options of *zuno-broker*, which *zunod* passes on: refuse every unconfined
	command, and allow work only under these directories. The data directory
	must be under one of them.

# ENVIRONMENT

*ZUNO_IDLE_SECONDS*
	How long a daemon stays with no client and no work; 600 by default. One that
	listens on TCP never leaves for that.

*ZUNO_SERVER_PASSWORD*
	The password for TCP clients.

# FILES

These are under _$XDG_DATA_HOME/zuno_.

_zuno.db_
	Sessions, events and the audit trail.

_daemon.log_
	The standard error of a daemon that was started on demand.

_daemon.lock_
	Held by the running daemon; it names the socket.

_server-password_
	The password for TCP clients, unless the variable is set.

# SEE ALSO

*zuno*(1), *bwrap*(1)
