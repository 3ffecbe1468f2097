/* The seccomp filter of a confined command. */
#pragma once

#include "broker/base/setup.h"

/* Appends the BPF program to out. Each variant is compiled once. */
bool filter_compile(bool network, enum socket_isolation isolation, struct buf *out, struct err *e);
