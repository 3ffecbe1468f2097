/* The directories of a project that hold other people's files, or what a tool has made. */
#pragma once

#include "common/scope.h"

/* By the first `size` bytes of a directory's own name. */
bool is_dependency_directory(const char *name, size_t size);
